import { z } from 'zod'
import { alertSchema, SEVERITIES } from '../../alerting/schema.ts'
import { edgeFields, rangeFields, seriesFields, timeSchema } from '../../model/schema.ts'

export const EVENT_KINDS = [
  'ongoing',
  'deploy',
  'first_failure',
  'retries_began',
  'peak',
  'quota_low',
  'quota_exhausted',
  'first_give_up',
  'alert_firing',
  'alert_resolved',
  'notification',
  'recovery',
  'note',
] as const
export type EventKind = (typeof EVENT_KINDS)[number]

const eventSchema = z
  .object({
    time: timeSchema,
    kind: z.enum(EVENT_KINDS),
    text: z.string(),
    service: z.string().optional(),
    dependency: z.string().optional(),
  })
  .meta({ id: 'TimelineEvent' })
export type TimelineEvent = z.infer<typeof eventSchema>

const chainEdgeSchema = z.object({
  ...edgeFields,
  target: z.string().nullish().describe('The service that answers there, if known.'),
  depth: z.number().describe('0 for the outermost caller.'),
  calls: z.number(),
  attempts: z.number(),
  recovered: z.number(),
  failed: z.number(),
  multiple: z.number().nullable().describe('Attempts per call at this edge.'),
  cumulativeMultiple: z.number().nullable().describe('The product of the multiples down to this edge.'),
})
export type ChainEdge = z.infer<typeof chainEdgeSchema>

const originSchema = z.object({
  environment: z.string(),
  dependency: z.string(),
  firstFailureAt: timeSchema.describe('It may lie before the range.'),
  beganEarlier: z.boolean().optional().describe('The outage was going on by then, a day before the range.'),
  leadingError: z.string().nullable(),
  reason: z.string(),
  alsoFailing: z
    .array(z.string())
    .optional()
    .describe('Dependencies that failed at the same time, with no known link.'),
})
export type Origin = z.infer<typeof originSchema>

const amount = z.number().nullable().describe("Null while an incident's impact is not yet known.")

const impactSchema = z
  .object({
    attempts: amount,
    calls: amount,
    retries: amount,
    extraLoad: z.number().nullable().describe('Retries per call: 0.5 is half as much load again.'),
    peakRetryRate: z.number().nullable(),
    recovered: amount,
    failed: amount,
    unfinished: z.number().nullish().describe('Calls with no known ending, which may have failed too.'),
    stopReasons: z.record(z.string(), z.number()),
    waitedMs: z.number().nullable().describe('Null also where a wait was not reported and cannot be derived.'),
    origin: originSchema.nullable().describe('The deepest dependency that failed first.'),
    chain: z.array(chainEdgeSchema).describe('Who called whom: each edge is followed by those beneath it.'),
  })
  .meta({ id: 'Impact' })
export type Impact = z.infer<typeof impactSchema>

const exampleSchema = z.object({
  id: z.string().describe('Look it up with /api/v1/sequences?correlationId=.'),
  correlationId: z.string(),
  traceId: z.string(),
  ...seriesFields,
  startTime: timeSchema,
  outcome: z.string(),
  stopReason: z.string().nullable(),
  attemptCount: z.number(),
  error: z.string().nullable(),
})
export type ExampleSequence = z.infer<typeof exampleSchema>

const chartSchema = z.object({
  stepMs: z.number(),
  points: z
    .array(
      z.object({
        time: timeSchema,
        attempts: z.number(),
        retries: z.number(),
        errors: z.number(),
        failed: z.number(),
        retryRate: z.number().nullable(),
        errorRate: z.number().nullable(),
      }),
    )
    .describe("Every step, summed over the affected series. An incident's chart has a margin on both sides."),
})
export type Chart = z.infer<typeof chartSchema>

export const timelineSchema = z.object({
  ...rangeFields,
  impact: impactSchema,
  events: z.array(eventSchema),
  sequences: z.array(exampleSchema),
  chart: chartSchema,
  truncated: z.boolean().describe('Whether there were further outages, smaller than those told of.'),
})
export type Timeline = z.infer<typeof timelineSchema>

export const newNoteSchema = z.strictObject({
  text: z.string().trim().min(1).max(4000),
  author: z.string().trim().max(200).optional(),
  time: z.iso.datetime({ offset: true }).optional().describe('Its place on the timeline. Default: now.'),
})
export type NewNote = z.infer<typeof newNoteSchema>

export const noteSchema = z.object({ id: z.string(), time: timeSchema, author: z.string(), text: z.string() })
export type Note = z.infer<typeof noteSchema>

export const incidentFindingSchema = z.object({
  kind: z.string(),
  service: z.string(),
  dependency: z.string(),
  operation: z.string(),
  title: z.string(),
  summary: z.string(),
  advice: z.string(),
})
export type IncidentFinding = z.infer<typeof incidentFindingSchema>

const incidentSummarySchema = z
  .object({
    id: z.string(),
    title: z.string(),
    state: z.enum(['open', 'resolved']),
    severity: z.enum(SEVERITIES),
    environment: z.string(),
    services: z.array(z.string()),
    dependencies: z.array(z.string()),
    startsAt: timeSchema.describe('The onset, which comes before the first alert.'),
    alertedAt: timeSchema,
    endsAt: timeSchema
      .nullable()
      .describe('The recovery or, where none was seen, the end of the last alert. Null while open.'),
    lastFailureAt: timeSchema.nullable().describe('The latest failure that was part of it, once that is known.'),
    recovered: z.boolean().describe('Whether healthy traffic has followed. The alerts take a while longer to resolve.'),
    alertCount: z.number(),
    past: z.boolean().describe('It was over before its spans arrived, so alertedAt is when an alert would have fired.'),
    impact: impactSchema,
  })
  .meta({ id: 'IncidentSummary' })
export type IncidentSummary = z.infer<typeof incidentSummarySchema>

export const incidentListSchema = z.object({ incidents: z.array(incidentSummarySchema), truncated: z.boolean() })
export type IncidentList = z.infer<typeof incidentListSchema>

export const incidentSchema = z
  .object({
    ...incidentSummarySchema.shape,
    alerts: z.array(alertSchema),
    events: z.array(eventSchema).describe('In order, notes included.'),
    sequences: z.array(exampleSchema),
    chart: chartSchema,
    notes: z.array(noteSchema),
    findings: z.array(incidentFindingSchema).describe('Retry policies that made it worse.'),
  })
  .meta({ id: 'Incident' })
export type Incident = z.infer<typeof incidentSchema>
