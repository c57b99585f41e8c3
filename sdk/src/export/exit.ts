import { real } from '../real.ts'
import { concludeOpen } from '../recorder/open.ts'
import { state } from '../recorder/state.ts'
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
    const deadline = real.now() + DEFAULT_TIMEOUT_MS
    const sendAfter = (record: () => void, mayWait = outlet.isIdle): void => {
      // An error here would change the exit code.
      try {
        record()
        if (mayWait) outlet.flushBlocking({ timeoutMs: deadline - real.now(), isBrief: true })
      } catch (fault) {
        reportFault('sending the last attempts', fault)
      }
    }
    outlet.beginEnding()
    sendAfter(concludeOpen, true)
    // The application's own listeners may record more. That leaves at once, unless the collector has just failed us.
    const { sink } = state
    state.sink = sink && {
      ...sink,
      holds: false,
      add: (span) => sendAfter(() => sink.add(span)),
      fold: (...attempt) => sendAfter(() => sink.fold(...attempt)),
    }
  }
  // Ours is first, since a listener that calls `process.exit()` or throws is the last to run.
  process.prependListener('exit', onExit)
  return () => void process.off('exit', onExit)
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
export function flushAtExit(outlet: Outlet): () => void {
  const { transport } = outlet
  if (!transport.canBlock) return lingerAtEnd(outlet)
  const stopBlocking = blockAtExit(outlet)
  let stopLingering: (() => void) | undefined
  transport.onFallback = () => {
    stopLingering ??= lingerAtEnd(outlet)
  }
  return () => {
    transport.onFallback = undefined
    stopLingering?.()
    stopBlocking()
  }
}
