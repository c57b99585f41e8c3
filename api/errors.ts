import { HTTPException } from 'hono/http-exception'
import { ConflictError, DomainError, NotFoundError } from '../model/errors.ts'
import { QueryLimitError, StoreUnavailableError } from '../store/database.ts'
import { Problem } from './http.ts'

export function notFound(path: string, method: string): Response {
  const hint = /^\/v1\/(metrics|logs)$/.test(path) ? 'Retrylens takes traces only.' : 'The routes are in /openapi.json.'
  return new Problem(404, `Nothing in this process answers ${method} at this path. ${hint}`).toResponse()
}

function statusOf(error: DomainError): number {
  if (error instanceof NotFoundError) return 404
  return error instanceof ConflictError ? 409 : 400
}

export function errorResponse(error: Error, onError: (error: unknown) => void): Response {
  if (error instanceof Problem) return error.toResponse()
  if (error instanceof DomainError) return new Problem(statusOf(error), error.message, error.parameter).toResponse()
  if (error instanceof HTTPException) return new Problem(error.status, error.message).toResponse()
  if (error instanceof QueryLimitError) {
    return new Problem(
      422,
      `${error.message} Shorten the range (from, to), add a filter, or use a larger step.`,
      'from',
    ).toResponse()
  }
  onError(error)
  const [status, what] =
    error instanceof StoreUnavailableError ? [503, 'The database cannot do this just now'] : [500, 'Retrylens failed']
  return new Problem(status, `${what}; the service's log has the cause.`).toResponse()
}
