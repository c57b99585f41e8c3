import { z } from 'zod'
import { urlField } from '../../../model/config-fields.ts'
import { countOf } from '../../../model/numbers.ts'
import { edgeKey } from '../../../model/series.ts'
import { MINUTE_MS } from '../../../model/time.ts'
import { clip, utc } from '../../../model/words.ts'
import { isFiring, worstSeverity } from '../../record.ts'
import { detailOf, earliestStart, type Notification } from '../notification.ts'
import { type Audience, type ChannelType, commonFields, type Due } from './channel-type.ts'

const fields = z.strictObject({ ...commonFields, type: z.literal('slack'), url: urlField })

const SECTION_LENGTH = 3000
const ITEMS_SHOWN = 5
const ENDINGS = { recovered: 'Resolved', no_data: 'No data', rule_removed: 'No longer watched' }

export const slack = {
  fields,
  pages: false,
  // Slack allows a message a second.
  pauseMs: 1000,
  refusalPatienceMs: 0,
  plan,
  request({ url }, notification, { linkTo }) {
    const headline = `${labelOf(notification)}: ${escaped(notification.title, 300)}`
    const lines = linesOf(notification).flatMap((line) => (line ? escaped(line, 400) : []))
    const details = clip(lines.join('\n'), SECTION_LENGTH)
    const link = escaped(linkTo(notification.page ? null : notification.incidentId), 2000)
    // Users' text goes only where Slack applies no formatting and finds no mentions.
    const message = {
      text: `${headline}\n${details}`,
      mrkdwn: false,
      blocks: [
        { type: 'section', text: { type: 'plain_text', text: headline, emoji: false } },
        { type: 'section', text: { type: 'plain_text', text: details, emoji: false } },
        { type: 'section', text: { type: 'mrkdwn', text: `<${link}|Open in Retrylens>`, verbatim: true } },
      ],
    }
    return { url, headers: {}, body: JSON.stringify(message) }
  },
} satisfies ChannelType<typeof fields>

/** The start at once, further series ever more rarely unless it turns critical, and the end. */
function plan({ alerts, untold, sent, newThread, now }: Audience): Due[] {
  const [first, last, worst] = [sent[0], sent.at(-1), untold[0]]
  const open = first !== undefined && last?.kind === 'firing'
  if (open && !alerts.some(isFiring)) {
    // The alert that ended last says how the incident did, and at a tie a recovery does.
    const rank = ({ endsAt, resolution }: (typeof alerts)[number]): number =>
      (endsAt ?? 0) + Number(resolution === 'recovered')
    return [{ kind: 'resolved', thread: last.thread, alerts: alerts.toSorted((a, b) => rank(b) - rank(a)) }]
  }
  if (!worst) return []
  const escalated = worst.severity === 'critical' && worstSeverity(sent) === 'warning'
  if (open && !escalated) {
    const toldIds = new Set(sent.flatMap(({ alertIds }) => alertIds))
    const toldEdges = new Set(alerts.filter(({ id }) => toldIds.has(id)).map(edgeKey))
    const pauseMs = Math.min(Math.max(4 * (last.createdAt - first.createdAt), MINUTE_MS), 15 * MINUTE_MS)
    if (now - last.createdAt < pauseMs || untold.every((alert) => toldEdges.has(edgeKey(alert)))) return []
  }
  return [{ kind: 'firing', thread: newThread(worst), alerts: untold, titled: alerts }]
}

function labelOf({ kind, update, severity, alerts }: Notification): string {
  if (kind === 'firing') return `${update ? 'Update' : 'Firing'} (${severity})`
  return kind === 'past' ? 'Already over' : ENDINGS[alerts[0]?.resolution ?? 'recovered']
}

function linesOf(notification: Notification): (string | false | undefined)[] {
  const { kind, alerts, alertIds, origin, past } = notification
  const error = detailOf(notification, 'leadingError')
  const details = [error && `Leading error: ${error}`, detailOf(notification, 'note')]
  const from = origin && `Likely origin: ${origin}`
  if (past) {
    const items = past.incidents.map(
      ({ title, startsAt, endsAt }) => `${title}: over a threshold from ${utc(startsAt)} to ${utc(endsAt)}`,
    )
    const reason = `Retrylens learned of ${past.count === 1 ? 'it' : 'them'} too late, so nobody was paged.`
    return [...listed(items, past.count, 'incident'), reason, ...(past.count === 1 ? [from, ...details] : [])]
  }
  const start = utc(earliestStart(notification))
  if (kind === 'firing') {
    const items = alerts.map(({ summary }) => summary)
    return [...listed(items, alertIds.length, 'alert'), from, `Since ${start}`, ...details]
  }
  const endedBy = (resolution: string): boolean => alerts.some((alert) => alert.resolution === resolution)
  return [
    endedBy('no_data') && 'Some traffic ended without recovering: there is no data.',
    endedBy('rule_removed') && 'A rule was removed while it fired. That says nothing about a recovery.',
    `It began at ${start}`,
    ...details,
  ]
}

function listed(items: readonly string[], count: number, noun: string): (string | false)[] {
  const shown = items.slice(0, ITEMS_SHOWN)
  return [
    ...shown.map((item) => `• ${item}`),
    count > shown.length && `…and ${countOf(count - shown.length, `more ${noun}`)}`,
  ]
}

/** Slack reads these three as markup, and has no other escapes. */
function escaped(text: string, length: number): string {
  const safe = text.replace(/\s+/g, ' ').replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
  return clip(safe, length).replace(/&\w*…$/, '…')
}
