import { withCorrelationId } from './context.ts'
import { correlationHeaders, correlationIdIn } from './inbound/ids.ts'

export interface CorrelationOptions {
  /** The request headers to look at, in order. Default: `RETRYLENS_CORRELATION_HEADERS`, else `x-correlation-id`, then `x-request-id`. */
  headers?: readonly string[]
}

/** As much of Hono's and Express's types as is used here, so that neither has to be installed. */
type HonoMiddleware = (
  context: { req: { header(name: string): string | undefined } },
  next: () => Promise<void>,
) => Promise<void>
type ExpressMiddleware = (
  request: { headers: Record<string, string | string[] | undefined> },
  response: unknown,
  next: () => void,
) => void

function namesOf({ headers }: CorrelationOptions): () => string[] {
  const names = headers?.map((name) => name.toLowerCase())
  return names ? () => names : correlationHeaders
}

/**
 * Hono middleware that files a request's calls under the ID in its `x-correlation-id` or `x-request-id`.
 *
 * @example
 * app.use(honoCorrelation())
 */
export function honoCorrelation(options: CorrelationOptions = {}): HonoMiddleware {
  const names = namesOf(options)
  return ({ req }, next) =>
    withCorrelationId(
      names()
        .map((name) => req.header(name))
        .find(Boolean) ?? '',
      next,
    )
}

/**
 * The same for Express, and for whatever else takes Connect middleware.
 *
 * @example
 * app.use(expressCorrelation())
 */
export function expressCorrelation(options: CorrelationOptions = {}): ExpressMiddleware {
  const names = namesOf(options)
  return ({ headers }, _response, next) => withCorrelationId(correlationIdIn(headers, names()) ?? '', next)
}
