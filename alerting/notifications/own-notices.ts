import { randomUUID } from 'node:crypto'
import { stableId } from '../../model/stable-id.ts'
import { timeOrNull, toRfc3339 } from '../../model/time.ts'
import type { Severity, TestResult } from '../schema.ts'
import { type Channel, requestFor } from './channels/index.ts'
import { type Notification, UNSENT } from './notification.ts'
import { DeliveryError, post } from './post.ts'

/** Something that Retrylens says about itself, in the shape of an alert. */
export interface OwnNotice {
  id: string
  rule: string
  signal: string
  severity: Severity
  dependency: string
  title: string
  summary: string
  startsAt: number
  endsAt: number | null
}

export function ownNotification(channel: Channel, notice: OwnNotice, now: number): Notification {
  const { title, startsAt, endsAt, ...alert } = notice
  const kind = endsAt === null ? 'firing' : 'resolved'
  return {
    ...UNSENT,
    id: `msg_${stableId(channel.name, notice.id, kind)}`,
    channel: channel.name,
    kind,
    thread: `retrylens-${notice.id}`,
    incidentId: '',
    title,
    severity: notice.severity,
    alertIds: [notice.id],
    alerts: [
      {
        ...alert,
        state: kind,
        environment: '',
        service: 'retrylens',
        operation: null,
        team: null,
        value: 0,
        worstValue: 0,
        threshold: 0,
        normal: null,
        leadingError: null,
        startsAt: toRfc3339(startsAt),
        firedAt: toRfc3339(startsAt),
        endsAt: timeOrNull(endsAt),
        resolution: endsAt === null ? null : 'recovered',
        noData: false,
        silencedBy: [],
        incidentId: null,
        origin: null,
        past: false,
        note: null,
      },
    ],
    update: false,
    createdAt: now,
  }
}

/** Sends a made-up alert at once, past the outbox, so that the answer says whether the channel works. */
export async function sendTest(channel: Channel, baseUrl: string, now: number): Promise<TestResult> {
  const summary = 'Test notification from Retrylens. Nothing is wrong'
  const notice = {
    id: `test-${randomUUID()}`,
    rule: 'test-notification',
    signal: 'retry_rate',
    severity: channel.minSeverity,
    dependency: channel.name,
    title: summary,
    summary,
    startsAt: now,
    endsAt: null,
  }
  try {
    await post(requestFor(channel, { ...ownNotification(channel, notice, now), test: true }, baseUrl, now))
    return { channel: channel.name, delivered: true, error: null }
  } catch (error) {
    if (!(error instanceof DeliveryError)) throw error
    return { channel: channel.name, delivered: false, error: error.message }
  }
}
