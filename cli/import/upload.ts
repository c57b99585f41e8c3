import { createPolicy } from '@retrylens/sdk'
import { authorization, refusal, TIMEOUT_MS, unreachable, urlOf } from '../client/api.ts'
import type { ClientOptions } from '../client/command.ts'
import type { Piece } from './batch.ts'

const REQUEST_CHARACTERS = 4 * 2 ** 20
const TOKEN = 'RETRYLENS_INGEST_TOKEN'

export interface Tally {
  /** Acknowledged by the service, the rejected ones included. */
  spans: number
  attempts: number
  rejected: number
}

/** Gathers pieces into OTLP requests. One is in flight while the next is being read. */
export class Upload {
  readonly tally: Tally = { spans: 0, attempts: 0, rejected: 0 }
  readonly #options: ClientOptions
  readonly #onRejection: (reason: string) => void
  // The service counts a span once, so any request may be repeated.
  readonly #policy = createPolicy({ maxAttempts: 20, maxDelayMs: 5000, quota: false })
  #pieces: Piece[] = []
  #characters = 0
  #inFlight: Promise<void> = Promise.resolve()

  constructor(options: ClientOptions, onRejection: (reason: string) => void) {
    this.#options = options
    this.#onRejection = onRejection
  }

  async add(piece: Piece): Promise<void> {
    this.#pieces.push(piece)
    this.#characters += piece.json.length
    if (this.#characters >= REQUEST_CHARACTERS) await this.#dispatch()
  }

  async finish(): Promise<void> {
    if (this.#pieces.length > 0) await this.#dispatch()
    await this.#inFlight
  }

  async #dispatch(): Promise<void> {
    await this.#inFlight
    this.#inFlight = this.#send(this.#pieces)
    // Its failure is met at the next await; until then it must not count as unhandled.
    this.#inFlight.catch(() => {})
    this.#pieces = []
    this.#characters = 0
  }

  async #send(pieces: Piece[]): Promise<void> {
    const url = urlOf(this.#options, '/v1/traces')
    const headers = { 'content-type': 'application/json', ...authorization(TOKEN) }
    const body = `{"resourceSpans":[${pieces.map((piece) => piece.json).join()}]}`
    // Without our clock, old spans that come at a steady pace would look like those of a clock that is behind.
    const stamped = (): Record<string, string> => ({ ...headers, 'x-retrylens-sent-at': String(Date.now()) })
    const response = await this.#policy
      .retry(({ signal }) => fetch(url, { method: 'POST', headers: stamped(), body, signal }), {
        operation: 'import',
        idempotent: true,
        attemptTimeoutMs: TIMEOUT_MS,
        // A service that has never answered is not there; one that has may be restarting.
        classify: (failure) => (failure instanceof Response || this.tally.spans > 0 ? undefined : 'permanent'),
      })
      .catch((error) => Promise.reject(unreachable(this.#options, error)))
    const text = await response.text()
    const isOtlp = response.ok && response.headers.get('content-type')?.startsWith('application/json')
    if (!isOtlp) throw refusal(this.#options, response.status, text, TOKEN)

    const { rejectedSpans = 0, errorMessage } = JSON.parse(text).partialSuccess ?? {}
    for (const { spans, attempts } of pieces) {
      this.tally.spans += spans
      this.tally.attempts += attempts
    }
    this.tally.rejected += Number(rejectedSpans)
    if (errorMessage) this.#onRejection(errorMessage)
  }
}
