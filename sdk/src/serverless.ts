import { withCorrelationId } from './context.ts'
import { type FlushOptions, flushExport, startExport, timeoutOf } from './export/index.ts'
import { correlationIdIn, type Headers as PlainHeaders } from './inbound/ids.ts'
import { currentScope } from './recorder/state.ts'

/** Left for the runtime to pass the answer on. */
const RESERVE_MS = 100

interface LambdaContext {
  awsRequestId?: string
  getRemainingTimeInMillis(): number
}

const isLambdaContext = (value: unknown): value is LambdaContext =>
  typeof (value as LambdaContext | undefined)?.getRemainingTimeInMillis === 'function'

/** The ID in the headers of a `Request`, or of an HTTP event. */
function requestIdIn(event: unknown): string | undefined {
  const headers = (event as { headers?: PlainHeaders | Headers } | null | undefined)?.headers
  if (!headers || typeof headers !== 'object') return undefined
  const pairs = typeof headers.get === 'function' ? [...(headers as Headers)] : Object.entries(headers)
  return correlationIdIn(Object.fromEntries(pairs.map(([name, value]) => [name.toLowerCase(), value])))
}

/**
 * Wraps a serverless handler, so that its attempts are sent before the platform freezes the process. It starts the
 * export if nothing has. The handler's result or error is passed on unchanged, always as a promise unless the handler
 * answers through a callback.
 *
 * @example
 * export const handler = withFlush(async (event) => charge(event))
 */
export function withFlush<Parameters extends unknown[], Result>(
  handler: (...parameters: Parameters) => Result,
  options?: FlushOptions,
): (...parameters: Parameters) => Promise<Awaited<Result>> {
  startExport()
  const apply = (_: unknown, self: unknown, parameters: unknown[]): unknown => {
    const context = parameters.find(isLambdaContext)
    const id = currentScope().correlationId ?? requestIdIn(parameters[0]) ?? context?.awsRequestId ?? ''
    const run = (...given: unknown[]): unknown => withCorrelationId(id, () => Reflect.apply(handler, self, given))
    const flush = (): Promise<void> => {
      const leftMs = (context?.getRemainingTimeInMillis() ?? Number.POSITIVE_INFINITY) - RESERVE_MS
      return flushExport({ timeoutMs: Math.max(Math.min(timeoutOf(options), leftMs), 0), isBrief: true })
    }
    const [event, , callback] = parameters
    if (handler.length < 3 || typeof callback !== 'function') {
      return new Promise((resolve) => resolve(run(...parameters))).finally(flush)
    }
    const result = run(event, parameters[1], (...answer: unknown[]) => void flush().then(() => callback(...answer)))
    return result instanceof Promise ? result.finally(flush) : result
  }
  // Lambda reads a handler's length, and the marks that `streamifyResponse` leaves on it.
  return new Proxy(handler, { apply }) as never
}
