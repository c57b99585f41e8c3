import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { type Series, seriesKey } from '../model/series.ts'
import { type AlertRecord, alertId } from './record.ts'
import { type Rule, severityOf } from './rules.ts'
import { signalOf } from './signals/index.ts'
import type { Reading } from './signals/signal.ts'

/**
 * An attempt counts at the moment it started, but is reported when it ends, so windows this far back are read again.
 * Node's fetch waits five minutes for a response that never comes.
 */
export const LATE_MS = 330_000

/** Figures that end longer ago than this may be the first part of a backlog. */
const STALE_MS = 30_000
/** The time that the rest of a backlog gets to arrive, and show that its outage is over. */
const BACKLOG_WAIT_MS = 15_000

export function begin(rule: Rule, series: Series, time: number, value: number): AlertRecord {
  return {
    ...series,
    id: alertId(time, rule.name, rule.signal, seriesKey(series)),
    rule: rule.name,
    signal: rule.signal,
    severity: rule.severity,
    state: 'pending',
    value,
    worstValue: value,
    threshold: rule.threshold,
    startsAt: time,
    firedAt: null,
    endsAt: null,
    resolution: null,
    lastBreachAt: time,
    lastDataAt: time,
    clearSince: null,
    noData: false,
    leadingError: null,
    // Until its figures or its history show otherwise.
    neverRetried: true,
    incidentIds: [],
    settled: false,
  }
}

/** Notes the reading of the window that ends at `time`. */
export function observe(alert: AlertRecord, rule: Rule, reading: Reading, time: number, now: number): void {
  const { verdict, value } = reading
  alert.lastDataAt = Math.max(alert.lastDataAt, time)
  alert.noData = time < now
  alert.easing = reading.easing
  const waiting = alert.state === 'pending' && alert.dueAt === undefined
  if (verdict !== 'breach') {
    if (waiting || verdict === 'healthy') alert.clearSince ??= time
    // What would not start an alert is no reason to send one that looked over.
    else if (alert.state !== 'pending') alert.clearSince = null
    return
  }
  if (waiting && alert.clearSince !== null) alert.startsAt = time
  alert.clearSince = null
  if (time > alert.lastBreachAt) extendBreach(alert, time, now)
  alert.value = value
  alert.threshold = rule.threshold
  alert.worstValue = worseValue(alert, value)
  if (waiting && time - alert.startsAt >= rule.forMs)
    Object.assign(alert, { dueAt: time, foundAt: now, breachSeenAt: now })
}

function extendBreach(alert: AlertRecord, time: number, now: number): void {
  Object.assign(alert, { lastBreachAt: time, breachSeenAt: now })
  // It looked over when it was found, and has since been seen to go on: this is how late its failures are reported.
  if (alert.state === 'pending' && time > (alert.foundAt ?? now) && now - time > STALE_MS) {
    alert.longestMs = Math.max(alert.longestMs ?? 0, now - time)
  }
}

export function worseValue({ signal, worstValue }: AlertRecord, value: number): number {
  return (value - worstValue) * signalOf(signal).direction > 0 ? value : worstValue
}

/** Moves an alert to its next state, once all of an evaluation's windows have been read. */
export function advance(alert: AlertRecord, rule: Rule | undefined, now: number): void {
  const due = alert.state === 'pending' && alert.dueAt !== undefined
  if (rule) alert.severity = severityOf(rule, alert)
  const resolution = rule ? resolutionOf(alert, rule, now) : 'rule_removed'
  if (resolution && due && rule) {
    if (now - (alert.breachSeenAt ?? 0) >= BACKLOG_WAIT_MS) endAsPast(alert, resolution)
  } else if (resolution) {
    Object.assign(alert, { state: alert.state === 'pending' ? 'dropped' : 'resolved', resolution, endsAt: now })
  } else if (due && rule && isHappening(alert, rule, now)) {
    Object.assign(alert, { state: 'firing', firedAt: now, firedValue: alert.value })
  }
}

/** Ends an alert that nobody has been told of, at the times that its figures show. */
export function endAsPast(alert: AlertRecord, resolution: AlertRecord['resolution']): void {
  const firedAt = alert.dueAt ?? alert.startsAt
  const endsAt = alert.clearSince ?? alert.lastDataAt
  Object.assign(alert, { state: 'resolved', past: true, resolution, firedAt, endsAt })
}

/** For a past alert whose outage turns out to have gone on. It keeps its ID and its incident. */
export function reopen(alert: AlertRecord): AlertRecord {
  return Object.assign(alert, { state: 'pending', past: false, resolution: null, endsAt: null })
}

function resolutionOf(alert: AlertRecord, rule: Rule, now: number): AlertRecord['resolution'] {
  if (hasRecovered(alert, rule, now)) return 'recovered'
  return now - Math.max(alert.lastDataAt, alert.resumedAt ?? 0) >= rule.noDataMs ? 'no_data' : null
}

/** While attempts hang, the newest windows hold only the quick ones, and look healthy. This is how far that reaches. */
function unreportedMs({ longestMs = 0 }: AlertRecord): number {
  return longestMs < BUCKET_MS / 2 ? 0 : Math.min(longestMs + Math.min(longestMs, STALE_MS), LATE_MS)
}

function hasRecovered(alert: AlertRecord, rule: Rule, now: number): boolean {
  const { state, dueAt, clearSince, lastDataAt } = alert
  if (clearSince === null) return false
  // Late spans may yet show that the breach went on.
  if (state === 'pending' && dueAt === undefined) return now - clearSince > LATE_MS
  return Math.min(lastDataAt, now - unreportedMs(alert)) - clearSince >= rule.holdMs
}

/** A page is about something that is happening. An alert that looks over stays pending until that is certain. */
function isHappening(alert: AlertRecord, rule: Rule, now: number): boolean {
  const { clearSince, easing, lastDataAt, foundAt = now } = alert
  const reportedUntil = now - unreportedMs(alert)
  if (clearSince !== null && clearSince <= reportedUntil) return false
  if (easing && lastDataAt <= reportedUntil) return false
  // A window has data for as long as it reaches back to the last attempt.
  const lastAttemptAt = lastDataAt < now ? lastDataAt - rule.windowMs : now
  return reportedUntil - lastAttemptAt <= STALE_MS || now - foundAt >= BACKLOG_WAIT_MS
}
