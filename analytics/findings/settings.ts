import { z } from 'zod'
import { textField } from '../../model/config-fields.ts'
import { FINDING_KINDS } from './kinds.ts'

const pattern = textField.optional()

const muteSchema = z
  .strictObject({
    kind: z.enum(FINDING_KINDS).optional(),
    environment: pattern,
    service: pattern,
    dependency: pattern,
    operation: pattern,
    reason: textField.optional(),
  })
  .refine(({ reason: _, ...matchers }) => Object.keys(matchers).length > 0, {
    message: 'a mute needs at least one of kind, environment, service, dependency and operation',
  })

/** The `findings` key of the configuration file. */
export const findingsSettingsSchema = z.strictObject({
  mute: z
    .array(muteSchema)
    .nullish()
    .transform((mutes) => mutes ?? []),
})

export type Mute = z.infer<typeof muteSchema>
export type FindingsSettings = z.infer<typeof findingsSettingsSchema>
