import { inOrder, type Notification, notificationTable } from '../../alerting/notifications/notification.ts'
import { type AlertRecord, firedAtOf } from '../../alerting/record.ts'
import { alertSummary } from '../../alerting/words.ts'
import { distinct, groupBy } from '../../model/lists.ts'
import { countOf } from '../../model/numbers.ts'
import { edgeName } from '../../model/words.ts'
import type { Database } from '../../store/database.ts'
import { sql } from '../../store/sql.ts'
import { abridged, eventAt } from './events.ts'
import { readNotes } from './notes.ts'
import type { Note, TimelineEvent } from './schema.ts'

const ENDINGS = {
  recovered: 'resolved',
  no_data: 'resolved for lack of data, without a recovery',
  rule_removed: 'ended because its rule was removed',
}

/** What Retrylens and people did about these alerts. Unlike the attempts, these records never expire. */
export async function readResponses(
  db: Database,
  alerts: readonly AlertRecord[],
): Promise<{ events: TimelineEvent[]; notes: Note[] }> {
  if (alerts.length === 0) return { events: [], notes: [] }
  const ids = distinct(alerts.flatMap((alert) => alert.incidentIds))
  const [notes, notifications] = await Promise.all([
    readNotes(db, ids),
    notificationTable.find(db, sql`incident_id IN ${ids} AND tried_ms > 0`, sql`ORDER BY tried_ms LIMIT 5000`),
  ])
  const fired = alerts.map((alert) => {
    const summary = alertSummary(alert, alert.firedValue ?? alert.value)
    return eventAt(
      firedAtOf(alert),
      'alert_firing',
      `Alert ${alert.rule} ${alert.past ? 'would have fired' : 'fired'}. ${summary}`,
      alert,
    )
  })
  const ended = alerts.flatMap(({ endsAt, resolution, ...alert }) =>
    endsAt === null || resolution === null
      ? []
      : eventAt(
          endsAt,
          'alert_resolved',
          `Alert ${alert.rule} on ${edgeName(alert)} ${alert.past ? 'would have ' : ''}${ENDINGS[resolution]}`,
          alert,
        ),
  )
  const events = [
    ...abridged(fired, (count) => `${countOf(count, 'more alert')} had fired`),
    ...abridged(ended, (count) => `${countOf(count, 'more alert')} had resolved`),
    ...abridged(notificationEvents(notifications), (count) => `there had been ${countOf(count, 'more notification')}`),
    ...notes.map(({ time, author, text }) => eventAt(Date.parse(time), 'note', author ? `${author}: ${text}` : text)),
  ]
  return { events, notes }
}

/** Those that one evaluation sent to one channel make one event. */
function notificationEvents(notifications: Notification[]): TimelineEvent[] {
  const batches = groupBy(notifications.sort(inOrder), (one) =>
    JSON.stringify([one.createdAt, one.channel, one.kind, one.state]),
  )
  return [...batches.values()].flatMap((batch) =>
    batch.slice(0, 1).map(({ channel, kind, state, error, triedAt, createdAt }) => {
      const news = `${countOf(batch.flatMap(({ alertIds }) => alertIds).length, 'alert')} ${kind === 'past' ? 'that had already ended' : kind}`
      const texts = {
        delivered: `Notified ${channel}: ${news}`,
        pending: `Still trying to notify ${channel} of ${news}. ${error}`,
        withdrawn: `Stopped trying to notify ${channel} of ${news}, because of a silence or a recovery`,
        failed: `Gave up notifying ${channel} of ${news}. ${error}`,
      }
      return eventAt(triedAt ?? createdAt, 'notification', texts[state])
    }),
  )
}
