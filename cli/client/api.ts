import { type ClientOptions, CommandError, EXIT_NO } from './command.ts'

type Query = Record<string, string | undefined>

export const TIMEOUT_MS = 60_000

export async function getJson<Answer>(options: ClientOptions, path: string, query: Query = {}): Promise<Answer> {
  const text = await getText(options, path, query)
  try {
    return JSON.parse(text)
  } catch {
    throw notOurs(options)
  }
}

export async function getText(options: ClientOptions, path: string, query: Query = {}): Promise<string> {
  return (await getBytes(options, path, query)).toString()
}

export async function getBytes(options: ClientOptions, path: string, query: Query = {}): Promise<Buffer> {
  const url = urlOf(options, `/api/v1/${path}`)
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value)
  const { RETRYLENS_API_TOKEN: full, RETRYLENS_READ_TOKEN: readOnly } = process.env
  const tokenVariable = readOnly && !full ? 'RETRYLENS_READ_TOKEN' : 'RETRYLENS_API_TOKEN'
  const headers = authorization(tokenVariable)
  const [response, body] = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) })
    .then(async (answer) => [answer, Buffer.from(await answer.arrayBuffer())] as const)
    .catch((error) => Promise.reject(unreachable(options, error)))
  if (!response.ok) throw refusal(options, response.status, body.toString(), tokenVariable)
  return body
}

/** The endpoint may have a path, for a service behind a proxy, and may be the one that an exporter was given. */
export function urlOf({ endpoint }: ClientOptions, path: string): URL {
  const url = URL.parse(endpoint.trim())
  if (!url?.protocol.startsWith('http') || url.username || url.password) {
    throw new CommandError('The endpoint must be a URL like http://127.0.0.1:4318, with no user name or password.')
  }
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/?$/, '') + path
  return url
}

export function authorization(variable: string): Record<string, string> {
  const token = process.env[variable]?.trim()
  // Checked here because fetch would quote the whole header in its error.
  if (token && /[^\x20-\x7e]/.test(token)) throw new CommandError(`${variable} holds a character that no token has.`)
  return token ? { authorization: `Bearer ${token}` } : {}
}

export function unreachable({ endpoint }: ClientOptions, error: unknown): CommandError {
  const { name, message, cause } = error as Error & { cause?: NodeJS.ErrnoException }
  if (name === 'TimeoutError') return new CommandError(`${endpoint} did not answer in ${TIMEOUT_MS / 1000} s.`)
  return new CommandError(
    `Cannot reach Retrylens at ${endpoint} (${cause?.code ?? cause?.message ?? message}). Start it with "retrylens serve", or set RETRYLENS_ENDPOINT.`,
  )
}

export function refusal(options: ClientOptions, status: number, body: string, tokenVariable: string): CommandError {
  if (status === 401) {
    const problem = process.env[tokenVariable] ? 'refused the token in' : 'needs a token. Set'
    return new CommandError(`The service ${problem} ${tokenVariable}.`)
  }
  const detail = detailOf(body)
  if (detail === undefined) return notOurs(options, status)
  return new CommandError(detail, status === 404 ? EXIT_NO : undefined)
}

/** The API answers with a problem's `detail`, and OTLP with a status's `message`. */
function detailOf(body: string): string | undefined {
  try {
    const { detail, message } = JSON.parse(body)
    return [detail, message].find((text) => typeof text === 'string')
  } catch {
    return undefined
  }
}

function notOurs({ endpoint }: ClientOptions, status?: number): CommandError {
  return new CommandError(`${endpoint} answered${status ? ` with HTTP ${status}` : ''}, but not as Retrylens does.`)
}
