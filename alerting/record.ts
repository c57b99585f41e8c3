import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Series } from '../model/series.ts'
import { stableId } from '../model/stable-id.ts'
import type { Normal } from './normal.ts'
import type { Alert, Origin, Severity } from './schema.ts'
import type { Signal } from './signals/index.ts'

/**
 * An alert as the evaluator keeps it and the database stores it. Times are epoch milliseconds. Records from earlier
 * releases lack the optional fields.
 */
export interface AlertRecord extends Series {
  id: string
  rule: string
  signal: Signal
  severity: Severity
  /** A pending alert that never fired is `dropped`. */
  state: Alert['state'] | 'dropped'
  value: number
  worstValue: number
  firedValue?: number
  /** The series' worst `trouble` while in breach, by which alerts of different signals are ranked. */
  trouble?: number
  threshold: number
  /** As it was when the alert began, or a long outage would become the normal. */
  normal?: Normal | undefined
  startsAt: number
  /** The window in which the breach had first lasted for the rule's `for`. */
  dueAt?: number
  /** When Retrylens learned that. Late spans put it well after `dueAt`. */
  foundAt?: number
  firedAt: number | null
  endsAt: number | null
  resolution: Alert['resolution']
  lastBreachAt: number
  /** When Retrylens learned of that breach. */
  breachSeenAt?: number
  lastDataAt: number
  /** Time without data is counted from here at the earliest, since nobody was looking before. */
  resumedAt?: number
  /** Since when every window with data has been healthy or, until the alert is due, short of a breach. */
  clearSince: number | null
  /** Whether the newest window with data ends in healthy attempts. */
  easing?: boolean
  /** The slowest attempt in a breached window. Failures may be reported this long after they start. */
  longestMs?: number
  noData: boolean
  leadingError: string | null
  /** The service has never retried this dependency, and only its bare requests show it. */
  neverRetried?: boolean
  /** The sender whose wrong clock the figures were corrected for. */
  wrongClock?: { sender: string; offsetMs: number }
  /** Its incident, then those that were merged into that one. Empty until it fires. */
  incidentIds: string[]
  origin?: Origin
  /** It was over before Retrylens could know. `firedAt` is when it would have fired. */
  past?: boolean
  /** Nothing more will happen to it or its incident. */
  settled: boolean
}

const TIME_DIGITS = 6

/** It begins with the time, so that the database keeps old alerts apart from new ones and never reads them. */
export function alertId(startsAt: number, ...parts: string[]): string {
  const slot = Math.ceil(startsAt / BUCKET_MS)
  return slot.toString(36).padStart(TIME_DIGITS, '0') + stableId(...parts, slot)
}

/** An ID for something about this alert, which sorts by time as the alert's does. */
export function derivedId(alert: AlertRecord, ...parts: (string | number)[]): string {
  return alert.id.slice(0, TIME_DIGITS) + stableId(alert.id, ...parts)
}

export function incidentIdOf(alert: AlertRecord): string {
  return alert.incidentIds[0] ?? ''
}

export function firedAtOf(alert: AlertRecord): number {
  return alert.firedAt ?? alert.startsAt
}

export function isFiring(alert: AlertRecord): boolean {
  return alert.state === 'firing'
}

export function worstSeverity(alerts: readonly { severity: Severity }[]): Severity {
  return alerts.some((alert) => alert.severity === 'critical') ? 'critical' : 'warning'
}

export function worstFirst(a: AlertRecord, b: AlertRecord): number {
  const critical = Number(b.severity === 'critical') - Number(a.severity === 'critical')
  return critical || (b.trouble ?? 0) - (a.trouble ?? 0) || a.startsAt - b.startsAt
}
