import { ERROR_CLASSES, OUTCOMES, STOP_REASONS } from '@retrylens/sdk/attributes'
import { z } from 'zod'
import { attemptFilterParams, rangeParams } from '../../model/params.ts'

export const sequencesQuerySchema = z.object({
  correlationId: z
    .string()
    .min(1, 'correlationId is empty; leave it out to list sequences.')
    .optional()
    .describe(
      'A correlation ID, a trace ID, or the ID of a sequence with a failure. Searches all that is stored, unless from or to is given.',
    ),
  traceId: z.string().min(1).optional().describe('The same as correlationId.'),
  ...rangeParams,
  ...attemptFilterParams,
  outcome: z.enum(OUTCOMES).optional().describe("The last attempt's outcome."),
  errorClass: z.enum(ERROR_CLASSES).optional().describe("Any attempt's error class."),
  order: z.enum(['oldest', 'newest']).default('oldest'),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(1000)
    .default(100)
    .describe('Matching sequences in a page; nested ones come on top.'),
  cursor: z.string().optional().describe("The previous page's nextCursor."),
  before: z.string().optional().describe("The next page's previousCursor, to turn back."),
  call: z.string().optional().describe('With an ID: begin on the page that holds the sequence with this ID.'),
  totals: z.stringbool().optional().describe('With an ID: add the totals of all its pages.'),
})

export const attemptSchema = z
  .object({
    attempt: z.number().int(),
    spanId: z.string(),
    traceId: z.string(),
    startTime: z.string(),
    durationMs: z.number(),
    backoffMs: z
      .number()
      .nullable()
      .describe('The wait before this attempt: as measured, or else the gap since the one before.'),
    plannedBackoffMs: z.number().nullable(),
    retryAfterMs: z.number().nullable(),
    outcome: z.enum(OUTCOMES),
    stopReason: z.enum(STOP_REASONS).nullable(),
    errorClass: z.enum(ERROR_CLASSES).nullable(),
    errorType: z.string().nullable(),
    errorMessage: z.string().nullable(),
    statusCode: z.number().int().nullable(),
    quotaAvailable: z.number().nullable(),
    quotaCapacity: z.number().nullable(),
  })
  .meta({ id: 'Attempt' })

export const sequenceSchema = z
  .object({
    id: z.string(),
    correlationId: z.string(),
    traceId: z.string(),
    parentSequenceId: z.string().nullable(),
    environment: z.string(),
    service: z.string(),
    serviceVersion: z.string().nullable(),
    dependency: z.string(),
    operation: z.string(),
    library: z.string().nullable(),
    libraryVersion: z.string().nullable(),
    inferred: z
      .boolean()
      .describe('The attempts were tied together from the requests alone. No library or caller said so.'),
    idempotent: z.boolean().nullable(),
    idempotencyKeyHash: z.string().nullable(),
    maxAttempts: z.number().int().nullable(),
    outcome: z.enum(OUTCOMES).describe("The last attempt's; retry means that the next has not arrived."),
    stopReason: z.enum(STOP_REASONS).nullable(),
    startTime: z.string(),
    durationMs: z.number().describe("From the first attempt's start to the last one's end."),
    attemptCount: z.number().int(),
    attempts: z.array(attemptSchema),
  })
  .meta({ id: 'Sequence' })

const totalsSchema = z.object({
  complete: z.boolean().describe('False when the ID has more calls or attempts than are added up.'),
  calls: z.number().int(),
  failed: z.number().int().describe('Calls that gave up.'),
  services: z.number().int(),
  attempts: z.number().int(),
  failedAttempts: z.number().int(),
  waitedMs: z.number().nullable().describe('Null when a wait is unknown.'),
  startTime: z.string(),
  durationMs: z.number(),
  worst: sequenceSchema.describe('Of the outermost calls, the first with the worst ending.'),
})

export const sequencesSchema = z
  .object({
    sequences: z.array(sequenceSchema),
    nextCursor: z.string().nullable().describe('Null on the last page. An earlier page may be short, or empty.'),
    previousCursor: z.string().optional().describe('Absent on the first page.'),
    totals: totalsSchema.optional(),
    truncated: z.boolean().describe('True when these sequences have more attempts than one answer holds.'),
  })
  .meta({ id: 'Sequences' })

export type SequencesQuery = z.infer<typeof sequencesQuerySchema>
export type SequenceTotals = z.infer<typeof totalsSchema>
export type SequenceAttempt = z.infer<typeof attemptSchema>
export type Sequence = z.infer<typeof sequenceSchema>
export type Sequences = z.infer<typeof sequencesSchema>
