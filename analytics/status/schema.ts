import { z } from 'zod'

export const statusSchema = z
  .object({
    version: z.string(),
    mode: z.enum(['embedded', 'server']),
    hasData: z.boolean().describe('False until the first attempt arrives.'),
    lastAttemptAt: z.string().nullable(),
    attemptsFrom: z.string().nullable().describe('Attempts before this have been deleted. Null if none has been.'),
    retention: z.object({ attemptsMs: z.number(), rollupsMs: z.number() }),
    disk: z.object({
      usedBytes: z.number(),
      parts: z.number(),
      freeBytes: z.number().nullable(),
      totalBytes: z.number().nullable(),
      takenBytes: z.number().nullable().describe('By all files on the disk, as df says. Null on a server.'),
      maxBytes: z.number().nullable().describe('From --max-disk.'),
      growthBytesPerDay: z.number().describe('At the pace of the last 24 hours, before anything expires.'),
      daysUntilFull: z.number().nullable().describe('Null when retention or --max-disk ends the growth first.'),
    }),
    rollupLagSeconds: z.number(),
    foldedServices: z
      .array(z.object({ environment: z.string(), service: z.string(), attempts: z.number() }))
      .describe(
        'Services that went past the series limit in the last 24 hours, with the attempts counted as "(other)".',
      ),
    warnings: z.array(
      z.object({
        kind: z.enum(['disk', 'series', 'rollups', 'clock', 'damage', 'sender_clock', 'refused']),
        text: z.string(),
      }),
    ),
  })
  .meta({ id: 'Status' })

export type Status = z.infer<typeof statusSchema>
