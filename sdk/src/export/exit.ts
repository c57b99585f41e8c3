import { real } from '../real.ts'
import { concludeOpen } from '../recorder/open.ts'
import { reportFault } from '../recorder/warn.ts'
import { beforeExit } from './before-exit.ts'
import { DEFAULT_TIMEOUT_MS } from './flush.ts'
import type { Outlet } from './outlet.ts'

/**
 * Node emits `exit` when the process ends by itself, by `process.exit()` and by an uncaught exception. A listener there
 * changes neither the exit code nor the handling of signals.
 */
function blockAtExit(outlet: Outlet): () => void {
  const onExit = (): void => {
    // An error here would change the exit code.
    try {
      concludeOpen()
      outlet.beginEnding()
      outlet.flushBlocking({ timeoutMs: DEFAULT_TIMEOUT_MS, isBrief: true })
    } catch (fault) {
      reportFault('sending the last attempts', fault)
    }
  }
  // The application's own listeners come first: they may record attempts, and must not wait for us.
  const keepLast = (event: unknown, listener: unknown): void => {
    if (event === 'exit' && listener !== onExit) real.nextTick(moveToEnd)
  }
  const moveToEnd = (): void => {
    if (process.listeners('exit').includes(onExit)) process.off('exit', onExit).on('exit', onExit)
  }
  process.on('exit', onExit).on('newListener', keepLast)
  return () => void process.off('exit', onExit).off('newListener', keepLast)
}

/** Without a thread, sending needs the event loop, so only a process that ends by itself can flush. */
function lingerAtEnd(outlet: Outlet): () => void {
  return beforeExit(() => {
    concludeOpen()
    if (outlet.isIdle) return false
    outlet.beginEnding()
    // The immediate turns the event loop once more even if the flush has nothing to wait for.
    real.setImmediate(() => void outlet.flush({ timeoutMs: DEFAULT_TIMEOUT_MS, isBrief: true }))
    return true
  })
}

/** Sends what is left when the thread ends. Returns how to stop. */
export const flushAtExit = (outlet: Outlet): (() => void) =>
  outlet.transport.canBlock ? blockAtExit(outlet) : lingerAtEnd(outlet)
