import { z } from 'zod'
import { urlField } from '../../../model/config-fields.ts'
import { clip } from '../../../model/words.ts'
import { isFiring } from '../../record.ts'
import { SEVERITIES } from '../../schema.ts'
import { detailOf, earliestStart, type Notification, unresolved } from '../notification.ts'
import { type Audience, type ChannelType, commonFields, type Due, secretField } from './channel-type.ts'

const fields = z.strictObject({
  ...commonFields,
  type: z.literal('pagerduty'),
  routingKey: secretField,
  url: urlField.default('https://events.pagerduty.com/v2/enqueue'),
})

const SUMMARY_LENGTH = 1024

export const pagerduty = {
  fields,
  pages: true,
  // PagerDuty allows about 120 events a minute.
  pauseMs: 500,
  refusalPatienceMs: 0,
  plan,
  request({ url, routingKey }, notification, { linkTo }) {
    const { kind, thread, incidentId } = notification
    const event = kind === 'firing' ? trigger(notification, linkTo(incidentId)) : { event_action: 'resolve' }
    return { url, headers: {}, body: JSON.stringify({ routing_key: routingKey, dedup_key: thread, ...event }) }
  },
} satisfies ChannelType<typeof fields>

/** One page for an incident. Its warnings have a key of their own, so that they cannot swallow a later critical one. */
function plan({ alerts, audible, sent, doubtful, newThread }: Audience): Due[] {
  const paged = [...sent, ...audible].some(({ severity }) => severity === 'critical')
  return SEVERITIES.flatMap((severity): Due[] => {
    const ofSeverity = (item: { severity: string }): boolean => item.severity === severity
    if (!alerts.filter(ofSeverity).some(isFiring)) {
      const threads = new Set(unresolved([...sent, ...doubtful]).flatMap((one) => (ofSeverity(one) ? one.thread : [])))
      return [...threads].map((thread) => ({ kind: 'resolved', thread, alerts }))
    }
    const due = audible.filter(ofSeverity)
    if (!due[0] || unresolved(sent).some(ofSeverity) || (severity === 'warning' && paged)) return []
    return [{ kind: 'firing', thread: `retrylens-${newThread(due[0])}`, alerts: due }]
  })
}

function trigger(notification: Notification, link: string): object {
  const { alerts, alertIds, title, severity, origin } = notification
  const [worst] = alerts
  const error = detailOf(notification, 'leadingError')
  const sentences = [
    alertIds.length === 1 ? worst?.summary : title,
    origin && worst?.origin?.dependency !== worst?.dependency && `Likely origin: ${origin}`,
    error && `Leading error: ${error}`,
  ]
  return {
    event_action: 'trigger',
    client: 'Retrylens',
    client_url: link,
    links: [{ href: link, text: 'Open in Retrylens' }],
    payload: {
      summary: clip(sentences.filter(Boolean).join('. '), SUMMARY_LENGTH),
      source: worst?.service || 'retrylens',
      severity,
      timestamp: earliestStart(notification),
      component: worst?.dependency || undefined,
      group: worst?.environment || undefined,
      class: worst?.signal,
      custom_details: {
        alerts: alerts.map(({ summary }) => summary),
        alert_count: alertIds.length,
        leading_error: error,
        likely_origin: origin,
        note: detailOf(notification, 'note'),
      },
    },
  }
}
