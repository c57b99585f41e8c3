import { readAtMost } from '../body.ts'
import { field } from '../classify/field.ts'
import { MAX_ERROR_BODY } from '../classify/http.ts'
import { isFailedResponse, readHeader } from '../classify/index.ts'
import { real } from '../real.ts'

const MAX_PEEK_MS = 250

/** Frees the connection behind a response that nobody will read: of fetch, of undici's `request`, or of node:http. */
export function release(response: unknown): void {
  if (!(field(response, 'body') instanceof ReadableStream || isFailedResponse(response))) return
  const { body, resume } = response as { body?: { cancel?(): Promise<void>; dump?(): Promise<void> }; resume?(): void }
  const free = async (): Promise<void> => body?.cancel?.() ?? body?.dump?.() ?? resume?.call(response)
  // It fails when a hook has taken the body, which is then the hook's to finish.
  free().catch(() => {})
}

/** The response of a thrown error, as ky's has, or the result itself. */
export function responseOf(result: unknown): unknown {
  return field(result, 'response') ?? result
}

/** Only its body tells a 429 for an unpaid bill from a throttle. Reads a small, prompt one from a clone. */
export async function peekAtBody(response: Response): Promise<unknown> {
  const late = new AbortController()
  const timer = real.setTimeout(() => late.abort(), MAX_PEEK_MS)
  try {
    return JSON.parse(String(await readAtMost(response.clone().body, MAX_ERROR_BODY, late.signal)))
  } catch {
    return undefined
  } finally {
    real.clearTimeout(timer)
  }
}

export function isWorthAPeek(response: unknown): response is Response {
  return (
    field(response, 'status') === 429 &&
    field(response, 'body') instanceof ReadableStream &&
    /json/i.test(readHeader(field(response, 'headers'), 'content-type') ?? '')
  )
}
