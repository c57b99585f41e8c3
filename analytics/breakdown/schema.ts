import { ERROR_CLASSES } from '@retrylens/sdk/attributes'
import { z } from 'zod'
import { attemptFilterParams, rangeParams } from '../../model/params.ts'
import { rangeFields, timeSchema } from '../../model/schema.ts'

export const breakdownQuerySchema = z.object({ ...rangeParams, ...attemptFilterParams })

export const MAX_ATTEMPT_NUMBER = 20

export const breakdownSchema = z
  .object({
    ...rangeFields,
    byAttempt: z
      .array(z.object({ attempt: z.number().int(), attempts: z.number().int(), successes: z.number().int() }))
      .describe(`Later attempts than number ${MAX_ATTEMPT_NUMBER} are counted with it.`),
    backoff: z
      .array(z.object({ fromMs: z.number(), toMs: z.number().nullable(), retries: z.number().int() }))
      .describe('Retries by the wait before them, from the first bin in use to the last.'),
    topErrors: z.array(
      z.object({
        errorClass: z.enum(ERROR_CLASSES),
        errorType: z.string().nullable(),
        statusCode: z.number().int().nullable(),
        count: z.number().int(),
        lastSeen: timeSchema,
        pattern: z.string().nullable().describe('The text that they share, with # for numbers and IDs if they differ.'),
        message: z.string().nullable().describe("The latest one's text."),
        correlationId: z.string().nullable().describe("The latest one's."),
        sequenceId: z.string().nullable().describe("The latest one's."),
      }),
    ),
  })
  .meta({ id: 'Breakdown' })

export type Breakdown = z.infer<typeof breakdownSchema>
