import { STATUS_CODES } from 'node:http'
import { OpenAPIHono, z } from '@hono/zod-openapi'

/** An error that the caller is told about, as RFC 9457 problem details. */
export class Problem extends Error {
  readonly status: number
  readonly parameter: string | undefined

  constructor(status: number, detail: string, parameter?: string) {
    super(parameter && !detail.includes(parameter) ? `${parameter}: ${detail}` : detail)
    this.status = status
    this.parameter = parameter
  }

  toResponse(): Response {
    const { status, message, parameter } = this
    const headers = {
      'content-type': 'application/problem+json',
      ...(status === 401 && { 'www-authenticate': 'Bearer' }),
      ...(status === 503 && { 'retry-after': '2' }),
    }
    const body: ProblemDetails = {
      type: 'about:blank',
      title: STATUS_CODES[status] ?? 'Error',
      status,
      detail: message,
      parameter,
    }
    return new Response(JSON.stringify(body), { status, headers })
  }
}

const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.number(),
    detail: z.string(),
    parameter: z.string().optional().describe('The parameter or field at fault.'),
  })
  .openapi('Problem')

export type ProblemDetails = z.infer<typeof problemSchema>

export const problemResponse = {
  description: 'Problem details (RFC 9457).',
  content: { 'application/problem+json': { schema: problemSchema } },
}

type Json<Schema> = { 'application/json': { schema: Schema } }
type Responses<Status extends number, Schema> = Record<Status, { description: string; content: Json<Schema> }> & {
  '4XX': typeof problemResponse
}

export function jsonResponses<Schema extends z.ZodType>(schema: Schema, description: string): Responses<200, Schema> {
  return { 200: { description, content: { 'application/json': { schema } } }, '4XX': problemResponse }
}

export function created<Schema extends z.ZodType>(schema: Schema, description: string): Responses<201, Schema> {
  return { 201: jsonResponses(schema, description)[200], '4XX': problemResponse }
}

export function jsonBody<Schema extends z.ZodType>(schema: Schema): { required: true; content: Json<Schema> } {
  return { required: true, content: { 'application/json': { schema } } }
}

/** A router whose validation errors are problems that name the parameter. */
export function createRouter(): OpenAPIHono {
  return new OpenAPIHono({
    defaultHook(result) {
      const issue = result.success ? undefined : result.error.issues[0]
      if (!issue) return undefined
      const path = issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]] : issue.path
      return new Problem(400, issue.message, path.join('.') || undefined).toResponse()
    },
  })
}
