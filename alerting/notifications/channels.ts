import { randomUUID } from 'node:crypto'
import { timeOrNull, toRfc3339 } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import { sql } from '../../store/sql.ts'
import type { Alert, ChannelView, TestResult } from '../schema.ts'
import type { Channel } from './channel-config.ts'
import { formatFor } from './formats.ts'
import type { Notification } from './notification.ts'
import { DeliveryError, post } from './post.ts'

/** Names and delivery figures only: a channel's URL is often its secret. */
export async function channelViews(db: Database, channels: readonly Channel[]): Promise<ChannelView[]> {
  if (channels.length === 0) return []
  const rows = await db.query<{ channel: string; pending: number; delivered: number | null; lastError: string }>(sql`
    SELECT channel, countIf(state = 'pending') AS pending, maxOrNullIf(tried_ms, state = 'delivered') AS delivered,
      argMax(error, tried_ms) AS lastError
    FROM notifications FINAL GROUP BY channel`)
  return channels.map(({ name, type }) => {
    const row = rows.find(({ channel }) => channel === name)
    const lastDeliveredAt = timeOrNull(row?.delivered)
    return { name, type, pending: row?.pending ?? 0, lastDeliveredAt, lastError: row?.lastError || null }
  })
}

/** Long enough for Alertmanager's usual `group_wait` of 30 seconds to pass it on. */
const TEST_ALERT_MS = 120_000

/** Sends a made-up alert at once, past the outbox, so that the answer says whether the channel works. */
export async function sendTest(channel: Channel, baseUrl: string, now: number): Promise<TestResult> {
  const id = `test-${randomUUID()}`
  const summary = 'Test notification from Retrylens. Nothing is wrong'
  const alert: Alert = {
    id,
    rule: 'test-notification',
    signal: 'retry_rate',
    severity: channel.minSeverity,
    state: 'firing',
    environment: '',
    service: 'retrylens',
    dependency: channel.name,
    operation: null,
    value: 0,
    worstValue: 0,
    threshold: 0,
    normal: null,
    summary,
    leadingError: null,
    startsAt: toRfc3339(now),
    firedAt: toRfc3339(now),
    endsAt: channel.type === 'alertmanager' ? toRfc3339(now + TEST_ALERT_MS) : null,
    resolution: null,
    noData: false,
    silencedBy: [],
    incidentId: null,
  }
  const notification: Notification = {
    id: `msg_${id}`,
    channel: channel.name,
    kind: 'firing',
    thread: `retrylens-${id}`,
    incidentId: '',
    title: summary,
    severity: alert.severity,
    alertIds: [id],
    alerts: [alert],
    update: false,
    test: true,
    createdAt: now,
    order: 0,
    state: 'pending',
    triedAt: null,
    error: null,
  }
  try {
    await post(formatFor(channel, notification, baseUrl, now))
    return { channel: channel.name, delivered: true, error: null }
  } catch (error) {
    if (!(error instanceof DeliveryError)) throw error
    return { channel: channel.name, delivered: false, error: error.message }
  }
}
