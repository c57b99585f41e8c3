import { z } from 'zod'
import { nameField, textField, urlField } from '../../model/config-fields.ts'
import { CHANNEL_TYPES, SEVERITIES } from '../schema.ts'

const secretField = textField.pipe(z.string().trim().min(1, 'must not be empty'))
const common = { name: nameField, minSeverity: z.enum(SEVERITIES).default('warning') }

export const channelFields = z.discriminatedUnion(
  'type',
  [
    z.strictObject({
      ...common,
      type: z.literal('webhook'),
      url: urlField,
      secret: secretField.refine(
        (secret) => secret !== 'whsec_' && z.base64().safeParse(secret.replace(/^whsec_/, '')).success,
        'must be base64, with or without whsec_ in front; make one with: openssl rand -base64 32',
      ),
    }),
    z.strictObject({ ...common, type: z.literal('slack'), url: urlField }),
    z.strictObject({
      ...common,
      type: z.literal('pagerduty'),
      routingKey: secretField,
      url: urlField.default('https://events.pagerduty.com/v2/enqueue'),
    }),
    z.strictObject({
      ...common,
      type: z.literal('alertmanager'),
      url: urlField,
      token: secretField.pipe(z.string().regex(/^[!-~]+$/, 'must be printable ASCII without spaces')).optional(),
    }),
  ],
  `must be one of ${CHANNEL_TYPES.join(', ')}`,
)
export type Channel = z.infer<typeof channelFields>
