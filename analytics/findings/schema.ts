import { z } from 'zod'
import { rangeFields, seriesFields } from '../../model/schema.ts'
import { FINDING_KINDS, FINDING_SEVERITIES } from './kinds.ts'

const evidenceSchema = z.object({
  label: z.string(),
  value: z.number(),
  unit: z.enum(['count', 'ratio', 'ms', 'times']).describe('A ratio runs from 0 to 1'),
})

const layerSchema = z.object({
  ...seriesFields,
  library: z.string(),
  attempts: z.number().describe('Mean attempts per call at this layer, in the calls that multiplied'),
  keep: z.boolean().describe('True for the one layer that should go on retrying'),
})

export const findingSchema = z
  .object({
    id: z.string().describe('The same for one kind on one series, whatever the range'),
    kind: z.enum(FINDING_KINDS),
    severity: z.enum(FINDING_SEVERITIES),
    ...seriesFields,
    library: z.string().describe('Empty where the spans name none, or several'),
    inferred: z.boolean().describe('True if some of these calls were tied together from their requests alone'),
    title: z.string(),
    summary: z.string(),
    advice: z.string().describe('Plain text, with code between backticks'),
    affected: z.number().describe('Reviewed attempts that show the fault; ranks findings of one severity'),
    evidence: z.array(evidenceSchema),
    examples: z.array(z.string()).describe('Correlation IDs'),
    chain: z.array(layerSchema).optional().describe('With nested_retries: the layers, outermost first'),
  })
  .meta({ id: 'Finding' })

const gapSchema = z.object({
  reason: z.enum(['sampled', 'folded', 'nesting', 'expired', 'unstored']),
  series: z.object(seriesFields).optional(),
  text: z.string(),
})

export const reviewedSchema = z
  .object({
    attempts: z.number().describe('Attempts in the range that match the filter'),
    share: z.number().describe('The share of them that was read: 1, or less after sampling or folding'),
    complete: z.boolean().describe('True if everything was read. Only then does no finding mean no fault'),
    gaps: z.array(gapSchema).describe('What could not be read, up to 100 entries'),
  })
  .meta({ id: 'Reviewed' })

export const findingsResponseSchema = z.object({
  ...rangeFields,
  findings: z.array(findingSchema).describe('Most harmful first'),
  muted: z.array(findingSchema.extend({ reason: z.string() })),
  reviewed: reviewedSchema,
})

const whatIfSchema = z
  .object({
    maxAttempts: z.number().nullable(),
    timeBudgetMs: z.number().nullable(),
    retries: z.number(),
    failed: z.number(),
    p95Ms: z.number().nullable().describe('Of whole calls, waits included. Null where no times are known'),
    retriesSaved: z.number(),
    retriesSavedShare: z.number(),
    extraFailed: z.number(),
    p95SavedMs: z.number(),
    summary: z
      .string()
      .openapi({ example: 'With 2 attempts: 31.2% fewer retries, 12 more failed calls, p95 down 840 ms' }),
  })
  .meta({ id: 'WhatIf' })

export const policyResponseSchema = z.object({
  ...rangeFields,
  byAttempt: z.array(
    z.object({ attempt: z.number(), attempts: z.number(), successes: z.number(), successRate: z.number() }),
  ),
  recorded: z
    .object({ calls: z.number(), retries: z.number(), failed: z.number(), p95Ms: z.number().nullable() })
    .describe('The finished calls that began in the range, as they happened'),
  whatIf: z.array(whatIfSchema).describe('The setting asked for; without one, a few lower limits and budgets'),
  advice: z.string(),
  caveat: z.string(),
  estimated: z.boolean().describe('True where counts were scaled up from a sample'),
})

export type Evidence = z.infer<typeof evidenceSchema>
export type Gap = z.infer<typeof gapSchema>
export type Layer = z.infer<typeof layerSchema>
export type Finding = z.infer<typeof findingSchema>
export type FindingsResponse = z.infer<typeof findingsResponseSchema>
export type WhatIf = z.infer<typeof whatIfSchema>
export type PolicyResponse = z.infer<typeof policyResponseSchema>
