import { unescape as decodePercent } from 'node:querystring'

export interface Outgoing {
  url: string
  headers: Record<string, string>
  body: string
}

const TIMEOUT_MS = 15_000

/** Its message is safe to show: it holds nothing of the URL, the request or the answer's body. */
export class DeliveryError extends Error {
  /** For the retry engine, which reads Retry-After from it. */
  readonly response: { status: number; headers: Headers } | undefined

  constructor(message: string, response?: { status: number; headers: Headers }) {
    super(message)
    this.response = response
  }

  /** The channel works, and will not take this message. */
  get refused(): boolean {
    return [400, 413, 422].includes(this.response?.status ?? 0)
  }
}

/** One attempt. Anything but a 2xx is a DeliveryError; a redirect is not followed, or it would take the secret along. */
export async function post({ url, headers, body }: Outgoing, signal?: AbortSignal): Promise<void> {
  const target = new URL(url)
  const credentials = decodePercent(`${target.username}:${target.password}`)
  const basic =
    credentials === ':' ? undefined : { authorization: `Basic ${Buffer.from(credentials).toString('base64')}` }
  target.username = ''
  target.password = ''

  const attempt = new AbortController()
  const abort = (): void => attempt.abort()
  const timer = setTimeout(abort, TIMEOUT_MS)
  signal?.addEventListener('abort', abort)
  let response: Response
  try {
    response = await fetch(target, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'Retrylens', ...basic, ...headers },
      body,
      redirect: 'manual',
      signal: attempt.signal,
    })
    response.body?.cancel().catch(() => {})
  } catch (error) {
    if (attempt.signal.aborted) throw new DeliveryError(`No answer within ${TIMEOUT_MS / 1000} seconds`)
    const { code } = ((error as Error).cause ?? {}) as { code?: string }
    throw new DeliveryError(`Could not connect${code ? ` (${code})` : ''}`)
  } finally {
    clearTimeout(timer)
    signal?.removeEventListener('abort', abort)
  }
  const { ok, status } = response
  if (!ok) throw new DeliveryError(`Answered HTTP ${status}`, { status, headers: response.headers })
}
