import { Webhook } from 'standardwebhooks'
import { z } from 'zod'
import { urlField } from '../../../model/config-fields.ts'
import { MINUTE_MS, toRfc3339 } from '../../../model/time.ts'
import { type ChannelType, commonFields, secretField } from './channel-type.ts'
import { planEachAlert } from './each-alert.ts'

const fields = z.strictObject({
  ...commonFields,
  type: z.literal('webhook'),
  url: urlField,
  secret: secretField.refine(
    (secret) => secret !== 'whsec_' && z.base64().safeParse(secret.replace(/^whsec_/, '')).success,
    'must be base64, with or without whsec_ in front; make one with: openssl rand -base64 32',
  ),
})

export const webhook = {
  fields,
  pages: false,
  pauseMs: 0,
  // A receiver may answer 400 only because its secret is being changed.
  refusalPatienceMs: 15 * MINUTE_MS,
  plan: planEachAlert,
  request({ url, secret }, notification, { linkTo, now }) {
    const { id, kind, createdAt, alerts, test, past } = notification
    const [alert] = alerts
    const pastIncidents = past?.incidents.map((incident) => ({ ...incident, url: linkTo(incident.id) }))
    const data = {
      ...alert,
      url: linkTo(alert?.incidentId ?? null),
      test,
      pastIncidents,
      pastIncidentCount: past?.count,
    }
    const type = kind === 'firing' ? 'alert.firing' : 'alert.resolved'
    const body = JSON.stringify({ type, timestamp: toRfc3339(createdAt), data })
    const headers = {
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now / 1000)),
      'webhook-signature': new Webhook(secret).sign(id, new Date(now), body),
    }
    return { url, headers, body }
  },
} satisfies ChannelType<typeof fields>
