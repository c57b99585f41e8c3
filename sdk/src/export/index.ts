import { concludeOpen, reportOpen, settleOpen } from '../recorder/open.ts'
import { type Sink, shared, state } from '../recorder/state.ts'
import { warnOnce } from '../recorder/warn.ts'
import { watchRequests } from '../requests/index.ts'
import { Backlog } from './backlog.ts'
import { beforeExit } from './exit.ts'
import { OtlpTransport } from './otlp.ts'
import { resourceOf, type ServiceOptions } from './resource.ts'
import { samplerFromEnvironment } from './sampler.ts'
import { Sender } from './sender.ts'

export interface StartOptions extends ServiceOptions {
  /** The service's address. Default: `RETRYLENS_ENDPOINT`, else `http://127.0.0.1:4318`. */
  endpoint?: string | undefined
  /** Default: `RETRYLENS_INGEST_TOKEN`. */
  token?: string | undefined
}

export interface Telemetry {
  /** Sends every attempt whose outcome is known. It never rejects; what could not be sent is kept for later. */
  flush(): Promise<void>
  /** Flushes and stops recording. A failed attempt whose sequel is not known yet is reported as `failure`. */
  shutdown(): Promise<void>
}

const DEFAULT_ENDPOINT = 'http://127.0.0.1:4318'
const FLUSH_PATIENCE_MS = 5000
const EXIT_PATIENCE_MS = 700

const OFF: Telemetry = { flush: async () => {}, shutdown: async () => {} }

const running = shared<{ export?: { telemetry: Telemetry; configure(options: StartOptions): void } }>(
  'export',
  () => ({}),
)

/**
 * Starts exporting attempts, and nothing else: it loads nothing heavy and registers nothing with OpenTelemetry.
 * If export is running already, the options that are given replace its own.
 */
export function startExport(options: StartOptions = {}): Telemetry {
  if (process.env.OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true') return OFF
  if (running.export) running.export.configure(options)
  else running.export = createExport(options)
  return running.export?.telemetry ?? OFF
}

function transportFor({ endpoint, token }: StartOptions): OtlpTransport | undefined {
  const address = (endpoint || process.env.RETRYLENS_ENDPOINT)?.trim() || DEFAULT_ENDPOINT
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    const source = endpoint ? 'The endpoint option' : 'RETRYLENS_ENDPOINT'
    warnOnce('endpoint', `${source} must be a URL like ${DEFAULT_ENDPOINT}. Nothing is sent to it.`)
    return undefined
  }
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/?$/, '/v1/traces')
  return new OtlpTransport(url, (token ?? process.env.RETRYLENS_INGEST_TOKEN)?.trim())
}

function createExport(initial: StartOptions): typeof running.export {
  const options = { ...initial }
  const transport = transportFor(options)
  if (!transport) return undefined
  const backlog = new Backlog()
  const sender = new Sender(backlog, transport, resourceOf(options))
  const sampler = samplerFromEnvironment()
  let reporting: NodeJS.Timeout | undefined
  const sink: Sink = {
    holds: true,
    wake() {
      if (reporting) return
      reporting = setTimeout(() => {
        reporting = undefined
        reportOpen()
      }, 250).unref()
    },
    sample: (traceSampled) => sampler(traceSampled) && !backlog.crowded,
    add(span) {
      backlog.add(span)
      sender.wake()
    },
    fold(attempt, startMs) {
      backlog.addFirstTrySuccess(attempt.call, startMs)
      sender.wake()
    },
  }

  const stopWatchingResponses = watchRequests()
  const stopWatchingExit = beforeExit(() => {
    concludeOpen()
    if (sender.isIdle) return false
    // That try may have held the process for as long as a connection is given.
    if (sender.hasJustTimedOut) {
      sender.giveUp()
      return false
    }
    // The immediate turns the event loop once more even if the flush has nothing to wait for.
    setImmediate(() => void sender.finish(EXIT_PATIENCE_MS))
    return true
  })

  let stopped: Promise<void> | undefined
  const stop = async (): Promise<void> => {
    concludeOpen()
    state.sink = undefined
    running.export = undefined
    stopWatchingResponses()
    stopWatchingExit()
    await sender.finish(FLUSH_PATIENCE_MS)
    sender.close()
  }
  state.sink = sink
  return {
    telemetry: {
      flush: async () => {
        settleOpen()
        await (stopped ?? sender.flush(FLUSH_PATIENCE_MS))
      },
      shutdown: () => (stopped ??= stop()),
    },
    configure(changes) {
      Object.assign(options, Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined)))
      const next = (changes.endpoint || changes.token) && transportFor(options)
      if (next) sender.redirect(next)
    },
  }
}
