import { z } from 'zod'
import { rangeParams, seriesParams } from '../../model/params.ts'
import { rangeFields } from '../../model/schema.ts'
import { findingSchema, reviewedSchema } from '../findings/schema.ts'

const required = (what: string): z.ZodString => z.string(`Give ${what}.`).min(1, `Give ${what}.`).max(1024)

export const compareParams = {
  service: required('the name of a calling service').describe('The calling service.'),
  baseline: required('the version to compare with').describe('The version to compare with, as in service.version.'),
  candidate: required('the version to judge').describe('The version to judge.'),
  environment: seriesParams.environment,
  from: rangeParams.from.describe('As for rates. Default: a day before the later version first ran.'),
  to: rangeParams.to,
}

const verdictSchema = z.enum(['worse', 'same', 'better', 'unknown'])

const figuresSchema = z.object({
  calls: z.number(),
  retries: z.number(),
  failed: z.number(),
  retryRate: z.number().nullable().describe('Retries as a share of attempts'),
  failureRate: z.number().nullable().describe('Failed calls as a share of calls'),
})

const rowSchema = z.object({
  environment: z.string(),
  dependency: z.string(),
  verdict: verdictSchema,
  reason: z.string().describe('The verdict in a sentence'),
  overlap: z.boolean().describe('True if the figures cover only the time in which both versions ran'),
  baseline: figuresSchema,
  candidate: figuresSchema,
})

export const comparisonSchema = z
  .object({
    ...rangeFields,
    service: z.string(),
    baseline: z.string(),
    candidate: z.string(),
    verdict: verdictSchema,
    summary: z.string(),
    rows: z.array(rowSchema).describe('One for each dependency, worst first'),
    newFindings: z.array(findingSchema).describe('Found in the candidate and not in the baseline'),
    reviewed: reviewedSchema.describe("How much of the candidate's attempts the search for findings read"),
  })
  .meta({ id: 'Comparison' })

export type CompareQuery = z.infer<z.ZodObject<typeof compareParams>>
export type Verdict = z.infer<typeof verdictSchema>
export type VersionFigures = z.infer<typeof figuresSchema>
export type ComparisonRow = z.infer<typeof rowSchema>
export type Comparison = z.infer<typeof comparisonSchema>
