import { Table } from '../../store/records.ts'
import type { Alert, Severity } from '../schema.ts'

/** A test, or a warning about Retrylens itself, has no rule's signal. */
export type NotifiedAlert = Omit<Alert, 'signal'> & { signal: string }

export interface PastIncident {
  id: string
  title: string
  startsAt: string
  endsAt: string
}

/** What one channel is told once. Those that earlier releases stored lack the optional fields. */
export interface Notification {
  /** The same for every resend, and in every process. */
  id: string
  channel: string
  kind: 'firing' | 'resolved' | 'past'
  /** Pairs a `resolved` with its `firing`. It begins with an alert's ID, or is a PagerDuty deduplication key. */
  thread: string
  incidentId: string
  title: string
  severity: Severity
  /** All the alerts that it tells of, and the first few of them in full. */
  alertIds: string[]
  alerts: NotifiedAlert[]
  /** Those of them that were only warnings then. */
  warningIds?: string[]
  /** The incident's likely origin, in words. */
  origin?: string | undefined
  /** For `past`: how many incidents there are, and the newest few. */
  past?: { count: number; incidents: PastIncident[] }
  /** The dashboard page to link to, where there is no incident. */
  page?: string
  /** Whether the channel has heard of this incident before. */
  update: boolean
  test?: boolean
  createdAt: number
  /** Its place among those created at the same moment. */
  order: number
  /** One is `withdrawn` if a silence or a recovery came before it could be delivered. */
  state: 'pending' | 'delivered' | 'failed' | 'withdrawn'
  triedAt: number | null
  error: string | null
}

export const UNSENT = { order: 0, state: 'pending', triedAt: null, error: null } as const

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

/** The `firing` notifications that no `resolved` has followed. */
export function unresolved(sent: readonly Notification[]): Notification[] {
  const resolved = new Set(sent.filter(({ kind }) => kind === 'resolved').map(({ thread }) => thread))
  return sent.filter(({ kind, thread }) => kind === 'firing' && !resolved.has(thread))
}

export function earliestStart({ alerts }: Notification): string {
  return alerts.map(({ startsAt }) => startsAt).sort()[0] ?? ''
}

/** That of the first alert that has one. */
export function detailOf({ alerts }: Notification, key: 'leadingError' | 'note'): string | undefined {
  return alerts.find((alert) => alert[key])?.[key] ?? undefined
}
