import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import { addNote, removeNote } from '../../analytics/incidents/notes.ts'
import { alertsOf, listIncidents, readIncident, readTimeline } from '../../analytics/incidents/read.ts'
import { reportOf } from '../../analytics/incidents/report.ts'
import {
  incidentListSchema,
  incidentSchema,
  newNoteSchema,
  noteSchema,
  timelineSchema,
} from '../../analytics/incidents/schema.ts'
import { filterParams, limitParam, rangeParams, resolveFilter } from '../../model/params.ts'
import { resolveRange } from '../../model/range.ts'
import { created, createRouter, jsonBody, jsonResponses, problemResponse } from '../http.ts'
import type { AlertingDeps } from './alerts.ts'

const tags = ['Incidents']
const params = z.object({ id: z.string() })

const list = createRoute({
  method: 'get',
  path: '/api/v1/incidents',
  tags,
  summary: 'Incidents, newest first',
  request: {
    query: z.object({
      ...rangeParams,
      from: rangeParams.from.describe('As for rates. Default: all that is stored.'),
      ...filterParams,
      state: z.enum(['open', 'resolved']).optional(),
      limit: limitParam(50, 500),
    }),
  },
  responses: jsonResponses(incidentListSchema, 'Those with an alert that overlaps the range and passes the filters.'),
})

const one = createRoute({
  method: 'get',
  path: '/api/v1/incidents/{id}',
  tags,
  summary: "An incident's timeline and impact",
  request: { params },
  responses: jsonResponses(incidentSchema, 'The incident, or the one that it was merged into.'),
})

const report = createRoute({
  method: 'get',
  path: '/api/v1/incidents/{id}/report.md',
  tags,
  summary: 'An incident as Markdown, for a post-mortem',
  request: { params },
  responses: {
    200: { description: 'The report.', content: { 'text/markdown': { schema: z.string() } } },
    '4XX': problemResponse,
  },
})

const newNote = createRoute({
  method: 'post',
  path: '/api/v1/incidents/{id}/notes',
  tags,
  summary: "Add a note to an incident's timeline",
  request: { params, body: jsonBody(newNoteSchema) },
  responses: created(noteSchema, 'The note.'),
})

const dropNote = createRoute({
  method: 'delete',
  path: '/api/v1/incidents/{id}/notes/{noteId}',
  tags,
  summary: 'Remove a note',
  request: { params: params.extend({ noteId: z.string() }) },
  responses: { 204: { description: 'It is gone.' }, '4XX': problemResponse },
})

const timeline = createRoute({
  method: 'get',
  path: '/api/v1/timeline',
  tags,
  summary: 'The timeline and impact of any range, with or without an alert',
  request: { query: z.object({ ...rangeParams, ...filterParams }) },
  responses: jsonResponses(timelineSchema, 'The range used, and what happened in it.'),
})

export function incidentsRoutes({ store, config, alerting }: AlertingDeps): OpenAPIHono {
  const idsOf = async (id: string): Promise<string[]> => (await alertsOf(store.reads, id))[0]?.incidentIds ?? []
  return createRouter()
    .openapi(list, async (c) => {
      const { from, to, state, limit, ...names } = c.req.valid('query')
      const query = {
        ...resolveRange({ from: from || '0', to }),
        filter: resolveFilter(names, config.current.teams),
        state,
        limit,
      }
      return c.json(await listIncidents(store, query, config.current), 200)
    })
    .openapi(one, async (c) => c.json(await readIncident(store, c.req.valid('param').id, config.current), 200))
    .openapi(report, async (c) => {
      const incident = await readIncident(store, c.req.valid('param').id, config.current)
      return c.body(reportOf(incident, alerting.baseUrl()), 200, { 'content-type': 'text/markdown; charset=utf-8' })
    })
    .openapi(newNote, async (c) => {
      const ids = await idsOf(c.req.valid('param').id)
      return c.json(await addNote(store.reads, ids, c.req.valid('json'), Date.now()), 201)
    })
    .openapi(dropNote, async (c) => {
      const { id, noteId } = c.req.valid('param')
      await removeNote(store.reads, await idsOf(id), noteId)
      return c.body(null, 204)
    })
    .openapi(timeline, async (c) => {
      const query = c.req.valid('query')
      return c.json(
        await readTimeline(store, resolveRange(query), resolveFilter(query, config.current.teams), config.current),
        200,
      )
    })
}
