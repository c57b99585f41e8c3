import { state } from './state.ts'

const MAX_WARNINGS = 100

/** Tells the user something once per process and key, as a `RetrylensWarning` on stderr. */
export function warnOnce(key: string, message: string): void {
  if (state.warned.has(key) || state.warned.size >= MAX_WARNINGS) return
  state.warned.add(key)
  // process.emitWarning would run the application's own 'warning' handlers, and some of those throw or exit.
  console.error(`RetrylensWarning: ${message}`)
}

export const reasonOf = (fault: unknown): string => (fault instanceof Error ? fault.message : typeof fault)

/** Reports a fault met while recording. Such a fault must never reach the application. */
export function reportFault(doing: string, fault: unknown): void {
  warnOnce(`fault ${doing}`, `Failed while ${doing} (${reasonOf(fault)}). The application is not affected.`)
}
