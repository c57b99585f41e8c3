import { randomUUID } from 'node:crypto'
import { applyOptions, COUNT, FLAG, FUNCTION, rule, rules } from '../check-options.ts'
import { type HeadersLike, readHeader } from '../classify/headers.ts'
import { idempotencyKeyOf, isSafeMethod } from '../methods.ts'
import { warnOnce } from '../recorder/warn.ts'
import { waitFor } from '../retry/wait.ts'
import { digest, fingerprint } from './fingerprint.ts'
import { memoryStore } from './memory-store.ts'
import { type Answer, problem, REPLAYED_HEADER, TRY_AGAIN } from './protocol.ts'
import type { IdempotencyStore } from './store.ts'

type Caller = string | number | null | undefined

// biome-ignore lint/suspicious/noExplicitAny: what `scope` gets unless annotated; the SDK depends on neither framework's types
export type Untyped = any

export interface IdempotencyOptions<Source> {
  /** Names the authenticated caller. Keys are kept apart by it, so that nobody is replayed another's response. */
  scope: (source: Source) => Caller | Promise<Caller>
  /** Default: a `memoryStore()` of its own. Use `redisStore` with more than one process. */
  store?: IdempotencyStore | undefined
  /** How long a response is kept. It must outlast your clients' retries. Default 600,000: ten minutes. */
  ttlMs?: number | undefined
  /** Refuse a mutating request that has no key. Default false. */
  required?: boolean | undefined
  /** The largest request body that is accepted with a key, and the largest response that is kept. Default 10 MiB. */
  maxBodyBytes?: number | undefined
}

export interface Incoming<Source> {
  /** What `scope` and `releaseKey` are given. */
  source: Source
  method: string
  /** The path and the query. */
  target: string
  headers: HeadersLike
  /** Undefined if it is longer than `maxBytes`. The handler can still read it. */
  readBody(maxBytes: number): Promise<Buffer | undefined>
}

/** The right to run the handler. */
export interface Claim {
  maxBodyBytes: number
  /** Keeps the handler's response, which has no body if that was too long or broke off. Never rejects. */
  finish(response: Omit<Answer, 'body'> & { body: Buffer | undefined }): Promise<void>
}

/** A key's value in the store: a claim, or the response that replaced it. */
interface Entry {
  fingerprint: string
  token?: string
  response?: Omit<Answer, 'body'> & { base64: string }
}

const MAX_KEY_LENGTH = 255
/** A claim must outlast its handler. One left by a crash blocks its key, which is safer than running twice. */
const MIN_CLAIM_MS = 3_600_000
/** Redis clients queue commands while they are disconnected. */
const STORE_TIMEOUT_MS = 5000
/** These describe one transfer, and not the response. */
const TRANSFER_HEADERS = new Set(['connection', 'content-length', 'date', 'keep-alive', 'transfer-encoding'])

const RULES = rules<IdempotencyOptions<unknown>>({
  scope: FUNCTION,
  store: rule('a store', (store) => FUNCTION.accepts(Object(store).claim) && FUNCTION.accepts(Object(store).settle)),
  ttlMs: COUNT,
  required: FLAG,
  maxBodyBytes: COUNT,
})

const released = new WeakSet<object>()

/**
 * Declares that this request changed nothing, so that its response is not kept and a retry runs the handler again.
 * Give it Hono's context or Express's request, before responding.
 *
 * @example
 * if (!database.ready) {
 *   releaseKey(c)
 *   return c.text('Starting up', 503)
 * }
 */
export function releaseKey(contextOrRequest: object): void {
  released.add(contextOrRequest)
}

function reportStore(doing: string, fault: unknown): void {
  warnOnce(`store ${doing}`, `Could not ${doing}: ${fault instanceof Error ? fault.message : fault}.`)
}

function answerDuplicate({ fingerprint: first, response }: Entry, print: string): Answer {
  if (first !== print) return problem(422, 'Idempotency-Key reused', 'This key was first used with another request.')
  if (!response) return problem(409, 'Request in progress', 'The first request with this key is running.', TRY_AGAIN)
  const { status, headers, base64 } = response
  return { status, headers: [...headers, [REPLAYED_HEADER, 'true']], body: Buffer.from(base64, 'base64') }
}

function finishedEntry(print: string, { status, headers, body }: Parameters<Claim['finish']>[0]): Entry {
  if (!body) {
    const detail = `The request ran and was answered with ${status}, but that response was too long or broke off.`
    return finishedEntry(print, problem(410, 'Response not kept', detail))
  }
  const kept = headers.filter(([name]) => !TRANSFER_HEADERS.has(name))
  return { fingerprint: print, response: { status, headers: kept, base64: body.toString('base64') } }
}

/** What the middleware share. A request is answered here, may run under a claim, or is none of our business. */
export function createGuard<Source extends object>(
  options: IdempotencyOptions<Source>,
): (incoming: Incoming<Source>) => Promise<Answer | Claim | undefined> {
  const defaults = { store: memoryStore(), ttlMs: 600_000, required: false, maxBodyBytes: 10 * 2 ** 20 }
  const { store, ttlMs, required, maxBodyBytes } = applyOptions(defaults, options, RULES)
  if (!options?.scope) throw new TypeError('The option "scope" is required: a function that names the caller.')

  async function claimInTime(id: string, claim: string): Promise<string> {
    const claiming = store.claim(id, claim, Math.max(ttlMs, MIN_CLAIM_MS))
    if (await waitFor(STORE_TIMEOUT_MS, [], (done) => void claiming.then(done, done))) return claiming
    // Should it still arrive, no handler runs under it.
    claiming.then(() => store.settle(id, claim, undefined, ttlMs)).catch(() => {})
    throw new Error('the store did not answer')
  }

  async function admit(source: Source, id: string, print: string): Promise<Answer | Claim> {
    const claim = JSON.stringify({ fingerprint: print, token: randomUUID() } satisfies Entry)
    try {
      const held = await claimInTime(id, claim)
      if (held !== claim) return answerDuplicate(JSON.parse(held), print)
    } catch (fault) {
      reportStore('claim an Idempotency-Key, so the request got a 503', fault)
      return problem(503, 'Idempotency-Key not accepted', 'The key cannot be stored now. Nothing was done.', TRY_AGAIN)
    }
    const finish: Claim['finish'] = async (response) => {
      try {
        const value = released.has(source) ? undefined : JSON.stringify(finishedEntry(print, response))
        await store.settle(id, claim, value, ttlMs)
      } catch (fault) {
        reportStore('store a response, so its Idempotency-Key answers 409 until it expires', fault)
      }
    }
    return { maxBodyBytes, finish }
  }

  return async ({ source, method, target, headers, readBody }) => {
    if (isSafeMethod(method)) return undefined
    const key = idempotencyKeyOf(headers)
    if (key === undefined) {
      return required ? problem(400, 'Idempotency-Key missing', 'This operation needs that header.') : undefined
    }
    if (key.length > MAX_KEY_LENGTH) {
      return problem(400, 'Idempotency-Key too long', `It may have ${MAX_KEY_LENGTH} characters.`)
    }
    const caller = (await options.scope(source)) ?? ''
    if (caller === '') return problem(400, 'Caller unknown', 'An Idempotency-Key needs an identified caller.')
    // As text, all objects would be one caller.
    if (typeof caller === 'object') throw new TypeError('The option "scope" must return a string or a number.')
    const body = await readBody(maxBodyBytes)
    if (!body) return problem(413, 'Body too large', `With an Idempotency-Key, it may have ${maxBodyBytes} bytes.`)
    return admit(
      source,
      digest(String(caller), key),
      fingerprint(method, target, readHeader(headers, 'content-type'), body),
    )
  }
}
