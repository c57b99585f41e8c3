import { randomUUID } from 'node:crypto'
import { applyOptions, FLAG, FUNCTION } from '../check-options.ts'
import { idempotencyKeyOf, isIdempotentRequest, isSafeMethod } from '../methods.ts'
import { requestNames } from '../names.ts'
import type { AttemptContext } from '../retry/attempt.ts'
import { DEFAULTS, type PolicyOptions, RULES, type Settings } from '../retry/options.ts'
import { Sequence } from '../retry/sequence.ts'
import { Throttles } from '../retry/throttles.ts'
import { replayableBody, STREAM } from './body.ts'
import { watchFailedRequests } from './redirects.ts'
import { refine } from './refine.ts'
import { SentRequests } from './sent.ts'

export interface FetchOptions extends PolicyOptions {
  /** The server honours Idempotency-Key, so each mutating call gets one and may be retried. Default false. */
  idempotencyKey?: boolean | undefined
  /** What sends each attempt. Default: the global `fetch`. */
  fetch?: typeof fetch | undefined
}

const FETCH_RULES = new Map([...RULES, ['idempotencyKey', FLAG], ['fetch', FUNCTION]])

/** Fetch reads inherited fields too, such as those of a Request that is given as the options. A spread would not. */
function fieldsOf(init: RequestInit | undefined): RequestInit {
  const fields: Record<string, unknown> = {}
  for (const name in init) fields[name] = init[name as keyof RequestInit]
  return fields
}

/**
 * A drop-in `fetch` that retries what is safe to repeat, with a quota for each host. On giving up it returns the last
 * response, or throws the last error if there was no response.
 *
 * @example
 * const fetch = createFetch({ dependency: 'payments', idempotencyKey: true })
 * const response = await fetch('https://payments.example.com/charges', { method: 'POST', body })
 */
export function createFetch(options?: FetchOptions): typeof fetch {
  const checked = applyOptions<Settings & FetchOptions>(DEFAULTS, options, FETCH_RULES)
  const { idempotencyKey: addsKeys, fetch: ownFetch, ...defaults } = checked
  const throttles = new Throttles(defaults.quota)
  watchFailedRequests()
  const globalAtCreation = globalThis.fetch
  const sent = new SentRequests()

  return async (input, init) => {
    const request = typeof input === 'object' && 'url' in input ? input : undefined
    const address = request?.url ?? String(input)
    // Let fetch itself say what is wrong with the address.
    if (!URL.canParse(address)) return (ownFetch ?? globalAtCreation)(input, init)
    const url = new URL(address)
    // The global is looked up late, since mocks replace it. Where it leads back here, an attempt must not start a call.
    if (sent.has(url, init?.headers)) return globalAtCreation(input, init)
    const send = ownFetch ?? globalThis.fetch
    const method = init?.method ?? request?.method ?? 'GET'
    const headers = new Headers(init?.headers ?? request?.headers)
    if (addsKeys && !isSafeMethod(method) && !idempotencyKeyOf(headers)) headers.set('idempotency-key', randomUUID())
    const idempotencyKey = idempotencyKeyOf(headers)
    const signal = (init?.signal === undefined ? request?.signal : init.signal) ?? undefined
    const fixedInit = { ...fieldsOf(init), headers }

    const body = replayableBody(init?.body, request, headers)
    const isStream = body === STREAM
    if (!isStream && body !== undefined) fixedInit.body = await body

    const names = requestNames(method, url)
    const operation = defaults.operation ?? names.operation
    const settings: Settings = {
      ...defaults,
      operation,
      dependency: defaults.dependency ?? names.dependency,
      idempotent: !isStream && (defaults.idempotent ?? isIdempotentRequest(method, headers)),
    }
    const attempt = (context: AttemptContext): Promise<Response> => {
      const canAbort = sequence.signals.length > 0 || Number.isFinite(settings.attemptTimeoutMs)
      sent.add(url, headers)
      return send(request ?? address, { ...fixedInit, signal: canAbort ? context.signal : null })
    }
    const sequence: Sequence<Response> = new Sequence(attempt, settings, throttles, names.dependency, {
      url,
      signal,
      idempotencyKey,
      refine: (failure, result) =>
        refine(failure, result, { method, url, operation, hasKey: !!idempotencyKey, isStream }),
    })
    return sequence.run()
  }
}
