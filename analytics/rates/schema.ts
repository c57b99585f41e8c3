import { ERROR_CLASSES, STOP_REASONS } from '@retrylens/sdk/attributes'
import { z } from 'zod'
import { SORT_KEYS } from '../../model/figures.ts'
import { attemptFilterParams, rangeParams } from '../../model/params.ts'
import { optionalSeriesFields, rangeFields, timeSchema } from '../../model/schema.ts'

export const ratesQuerySchema = z.object({
  ...rangeParams,
  ...attemptFilterParams,
  groupBy: z
    .string()
    .optional()
    .describe('A comma-separated list of environment, service, dependency, operation, team and version.'),
  step: z
    .string()
    .optional()
    .describe('One row per step: 10s, 5m, 1h, a number of seconds, or auto. Rounded up to whole buckets.'),
  percentiles: z.stringbool().optional().describe('false leaves out durationMs and backoffMs, and answers sooner.'),
  sort: z
    .enum(['worst', 'firing', ...SORT_KEYS.flatMap((key) => [key, `-${key}`])])
    .optional()
    .describe(
      'worst puts the worst rows first. firing does too, after the series with a firing alert. A minus means largest first.',
    ),
  search: z.string().max(200).optional().describe("Words that must all be in a row's names, in any case."),
  limit: z.coerce.number().int().min(1).optional().describe('At most this many rows. Default: all.'),
  offset: z.coerce.number().int().min(0).optional().describe('Skip this many rows.'),
})

const count = z.number().int()
const percentiles = z.object({ p50: z.number(), p95: z.number(), p99: z.number() }).nullable().optional()

const ratesRowSchema = z
  .object({
    time: timeSchema.optional().describe("The step's start. Steps without attempts have no row."),
    ...optionalSeriesFields,
    team: z.string().optional().describe('Empty for the services of no team.'),
    version: z.string().optional(),
    attempts: count,
    calls: count.describe('Attempts numbered 1.'),
    retries: count.describe('Attempts numbered above 1.'),
    retryRate: z.number().nullable().describe('retries / attempts'),
    amplification: z.number().nullable().describe('attempts / calls'),
    recovered: count.describe('Successes numbered above 1.'),
    failed: count.describe('Attempts whose outcome is gave_up.'),
    unfinished: count.describe('Calls with no known ending: calls less successes and failed.'),
    successes: count,
    errors: count.describe('Failed attempts, less permanent errors and aborts.'),
    stopReasons: z.partialRecord(z.enum(STOP_REASONS), count),
    errorClasses: z.partialRecord(z.enum(ERROR_CLASSES), count),
    waitedMs: z.number().nullable().describe('The sum of the waits that spans report. Null if no retry reported one.'),
    untimedRetries: count.describe('Retries that did not report their wait.'),
    durationMs: percentiles.describe('Of the attempts whose duration is known; within 2.5%.'),
    backoffMs: percentiles.describe('Of the retries that were not folded; within 2.5%.'),
    quotaLevel: z.number().nullable().describe('The lowest share of the retry quota that was left, from 0 to 1.'),
    quotaAvailable: z.number().nullable(),
    quotaCapacity: z.number().nullable(),
  })
  .meta({ id: 'RatesRow' })

export const ratesSchema = z
  .object({
    ...rangeFields,
    stepMs: z.number().optional(),
    rows: z.array(ratesRowSchema),
    total: count.describe('The number of rows before limit and offset.'),
  })
  .meta({ id: 'Rates' })

export type RatesQuery = z.infer<typeof ratesQuerySchema>
export type RatesRow = z.infer<typeof ratesRowSchema>
export type Rates = z.infer<typeof ratesSchema>
