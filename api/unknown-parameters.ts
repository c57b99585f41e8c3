import type { OpenAPIHono } from '@hono/zod-openapi'
import { z } from 'zod'
import { listOf } from '../model/words.ts'
import { Problem } from './http.ts'

/** Makes `api` refuse what `routes` would ignore: a mistyped filter must not pass the fleet's totals off as one service's. */
export function refuseUnknownParameters(api: OpenAPIHono, routes: OpenAPIHono): void {
  for (const definition of routes.openAPIRegistry.definitions) {
    if (definition.type !== 'route') continue
    const { method, path, request } = definition.route
    const known = request?.query instanceof z.ZodObject ? Object.keys(request.query.shape) : []
    api.on(method, path.replace(/\{(\w+)\}/g, ':$1'), (c, next) => {
      const unknown = Object.keys(c.req.query()).find((name) => !known.includes(name))
      if (unknown === undefined) return next()
      const taken = known.length > 0 ? listOf(known, Infinity) : 'none'
      throw new Problem(400, `"${unknown}" is not a parameter of this route. It takes ${taken}.`, unknown)
    })
  }
}
