import { Table } from '../../store/records.ts'
import type { Alert, Severity } from '../schema.ts'

/** What one channel is told once. */
export interface Notification {
  /** The same for every resend, and in every process. */
  id: string
  channel: string
  kind: 'firing' | 'resolved'
  /** Pairs a `resolved` with its `firing`: an alert's ID, or a PagerDuty deduplication key. */
  thread: string
  incidentId: string
  title: string
  severity: Severity
  /** All the alerts that it tells of, and the first few of them in full. */
  alertIds: string[]
  alerts: Alert[]
  /** Whether the channel has heard of this incident before. */
  update: boolean
  test?: boolean
  createdAt: number
  /** Its place among those created at the same moment. */
  order: number
  state: 'pending' | 'delivered' | 'failed'
  triedAt: number | null
  error: string | null
}

export const notificationTable = new Table<Notification>(
  'notifications',
  (notification) => ({
    channel: notification.channel,
    state: notification.state,
    incident_id: notification.incidentId,
    tried_ms: notification.triedAt ?? 0,
    error: notification.error ?? '',
  }),
  // A second evaluator may yet store it as pending.
  ({ state }) => state !== 'pending',
)

export function inOrder(a: Notification, b: Notification): number {
  return a.createdAt - b.createdAt || a.order - b.order
}
