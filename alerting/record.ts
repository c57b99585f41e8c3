import type { Series } from '../model/series.ts'
import type { Normal } from './normal.ts'
import type { Alert, Severity, Signal } from './schema.ts'

/** An alert as the evaluator keeps it and the database stores it. Times are epoch milliseconds. */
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
  threshold: number
  /** As it was when the alert began, or a long outage would become the normal. */
  normal?: Normal
  startsAt: number
  firedAt: number | null
  endsAt: number | null
  resolution: Alert['resolution']
  lastBreachAt: number
  lastDataAt: number
  /** When this evaluator took it over from the database. */
  watchedSince?: number
  /** Since when every window with data has been healthy or, while pending, short of a breach. */
  clearSince: number | null
  noData: boolean
  leadingError: string | null
  /** Its incident, then those that were merged into that one. Empty until it fires. */
  incidentIds: string[]
  replayed: boolean
  /** Nothing more will happen to it or its incident. */
  settled: boolean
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
