import { z } from '@hono/zod-openapi'

export const signInSchema = z.object({ token: z.string().describe('RETRYLENS_API_TOKEN or RETRYLENS_READ_TOKEN') })

export const sessionSchema = z
  .object({
    required: z.boolean().describe('Whether the service has a token for its API.'),
    signedIn: z.boolean().describe('Whether this caller may read.'),
    readOnly: z.boolean().describe('Whether this caller may do nothing else.'),
  })
  .openapi('Session')

export type Session = z.infer<typeof sessionSchema>
