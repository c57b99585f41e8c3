import { real } from './real.ts'

const FRESH_READS = 1000
const REREAD_MS = 100

/**
 * A setting from the environment. Ask for it at each use: dotenv and pm2 set variables after the preload has run.
 * `parse` gets the trimmed text, which is empty when unset, and runs again only when that has changed.
 */
export function setting<T>(name: string, parse: (text: string) => T): () => T {
  let known: { text: string; value: T } | undefined
  return () => {
    const text = process.env[name] ?? ''
    if (known?.text !== text) known = { text, value: parse(text.trim()) }
    return known.value
  }
}

/**
 * A `setting` that every request asks for. Reading the environment is dear, so once a process is well past its start,
 * a change may take `REREAD_MS` to show.
 */
export function requestSetting<T>(name: string, parse: (text: string) => T): () => T {
  const read = setting(name, parse)
  let reads = 0
  let readAt = 0
  let value: T
  return () => {
    const now = real.now()
    if (reads < FRESH_READS || now - readAt >= REREAD_MS) {
      value = read()
      reads++
      readAt = now
    }
    return value
  }
}

/** For a setting that is on unless it says otherwise. */
export const isOn = (text: string): boolean => !/^(false|0|no|off)$/i.test(text)

/** The items between commas, in lower case. */
export const listOf = (text: string): string[] => text.toLowerCase().match(/[^\s,]+/g) ?? []

export const isDisabled = setting('OTEL_SDK_DISABLED', (text) => text.toLowerCase() === 'true')
export const watchesRequests = requestSetting('RETRYLENS_WATCH_REQUESTS', isOn)
