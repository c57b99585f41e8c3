import { watchInbound } from '../inbound/index.ts'
import { real } from '../real.ts'
import { concludeOpen, settleOpen } from '../recorder/open.ts'
import { state } from '../recorder/state.ts'
import { reportFault } from '../recorder/warn.ts'
import { watchRequests } from '../requests/index.ts'
import { isDisabled } from '../settings.ts'
import { shared } from '../shared.ts'
import type { ExportOptions } from './destination.ts'
import { flushAtExit } from './exit.ts'
import { DEFAULT_TIMEOUT_MS, type Wait } from './flush.ts'
import { Outlet } from './outlet.ts'
import { sample } from './sampler.ts'

export interface StartOptions extends ExportOptions {
  /** Whether attempts also appear in the application's own traces. Default: `RETRYLENS_TRACE_COPIES`, else true. */
  traceCopies?: boolean | undefined
}

export interface FlushOptions {
  /** A deadline for the whole wait. Default: 5,000. What is left halfway is folded, so that the counts arrive. */
  timeoutMs?: number | undefined
}

export interface Telemetry {
  /** Sends every attempt that has ended. It never rejects; what could not be sent is kept for later. */
  flush(options?: FlushOptions): Promise<void>
  /** Flushes and stops recording. It never rejects. */
  shutdown(options?: FlushOptions): Promise<void>
}

interface Export {
  telemetry: Telemetry
  options: ExportOptions
  flush(wait: Wait): Promise<void>
}

const TICK_MS = 10_000
const LONGEST_TIMER_MS = 2 ** 31 - 1

const OFF: Telemetry = { flush: async () => {}, shutdown: async () => {} }

const running = shared<{ export?: Export | undefined }>('export', () => ({}))

/** `flush` is also passed around as a listener, so its argument can be anything. */
export function timeoutOf(options: FlushOptions | undefined): number {
  const timeoutMs = Number(options?.timeoutMs ?? DEFAULT_TIMEOUT_MS)
  return Number.isNaN(timeoutMs) ? DEFAULT_TIMEOUT_MS : Math.min(Math.max(timeoutMs, 0), LONGEST_TIMER_MS)
}

/**
 * Starts recording and exporting attempts. It loads nothing heavy and registers nothing with OpenTelemetry.
 * If export is running already, the options that are given replace its own.
 */
export function startExport({ traceCopies, ...options }: StartOptions = {}): Telemetry {
  if (isDisabled()) return OFF
  running.export ??= createExport()
  state.traceCopies = traceCopies ?? state.traceCopies
  const given = Object.entries(options).filter(([, value]) => value !== undefined)
  Object.assign(running.export.options, Object.fromEntries(given))
  return running.export.telemetry
}

/** Flushes the export, if one is running. */
export async function flushExport(wait: Wait): Promise<void> {
  await running.export?.flush(wait)
}

function createExport(): Export {
  const options: ExportOptions = {}
  const outlet = new Outlet(options)
  state.sink = {
    holds: !outlet.isRelayed,
    wake: () => outlet.own.expect(),
    sample: (traceSampled) => sample(traceSampled) && !outlet.own.backlog.crowded,
    add: (span) => outlet.add(span),
    fold: (attempt, startMs, durationMs) => outlet.fold(attempt.call, startMs, durationMs),
  }
  const tick = (): void => (isDisabled() ? void shutdown() : outlet.tick())
  const ticker = real.detached(() => real.setInterval(tick, TICK_MS).unref())
  const stoppers = [watchRequests(), watchInbound(), () => real.clearInterval(ticker)]
  const stopWatchingExit = flushAtExit(outlet)

  let stopped: Promise<void> | undefined
  const stop = async (wait: Wait): Promise<void> => {
    concludeOpen()
    state.sink = undefined
    state.traceCopies = undefined
    running.export = undefined
    for (const stopper of stoppers) stopper()
    outlet.beginEnding()
    await outlet.flush(wait)
    // Not sooner: an application may exit without waiting for us.
    stopWatchingExit()
    outlet.close()
  }
  const send = async (wait: Wait): Promise<void> => {
    settleOpen()
    await outlet.flush(wait)
  }
  const onFault = (fault: unknown): void => reportFault('sending attempts', fault)
  const patiently = (options?: FlushOptions): Wait => ({ timeoutMs: timeoutOf(options), isBrief: false })
  const flush = (wait: Wait): Promise<void> => stopped ?? send(wait).catch(onFault)
  const shutdown = (options?: FlushOptions): Promise<void> => (stopped ??= stop(patiently(options)).catch(onFault))
  return { options, flush, telemetry: { flush: (options) => flush(patiently(options)), shutdown } }
}
