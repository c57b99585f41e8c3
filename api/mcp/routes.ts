import { OpenAPIHono } from '@hono/zod-openapi'
import type { McpHttpHandler } from '@modelcontextprotocol/server'
import { Hono } from 'hono'
import { errorResponse, notFound } from '../errors.ts'

/** `/mcp`. Its SDK is loaded at the first request, since most services never get one. */
export function mcpRoutes(api: OpenAPIHono, onError: (error: unknown) => void): Hono {
  const inProcess = new OpenAPIHono().route('/', api)
  inProcess.onError((error) => errorResponse(error, onError)).notFound((c) => notFound(c.req.path, c.req.method))
  let handler: Promise<McpHttpHandler> | undefined
  return new Hono().all('/mcp', async (c) => {
    handler ??= import('./server.ts').then(({ mcpHandler }) => mcpHandler(inProcess))
    return (await handler).fetch(c.req.raw)
  })
}
