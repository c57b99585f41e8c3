import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { type Series, seriesKey } from '../model/series.ts'
import { stableId } from '../model/stable-id.ts'
import type { TimeSeries } from '../model/time-series.ts'
import type { Normal } from './normal.ts'
import type { AlertRecord } from './record.ts'
import { type Rule, watches } from './rules.ts'
import { type Reading, read, STRETCH_MS, startsFromNormal } from './signals.ts'

/**
 * An attempt counts at the moment it started, but is reported when it ends, so windows this far back are read again.
 * Node's fetch waits five minutes for a response that never comes.
 */
export const LATE_MS = 330_000

/** This long after an alert has ended, no window that is still read can reach back into it. */
export const SETTLE_MS = LATE_MS + STRETCH_MS

/** All that one evaluation looks at. */
export interface Snapshot {
  now: number
  /** In 10-second slots. Every series with an open alert is here, unless it had no traffic. */
  tracks: readonly TimeSeries[]
  normalOf(track: TimeSeries): Normal | undefined
  /** How far back figures may have changed since the last evaluation: up to `LATE_MS`, and 0 over stored history. */
  lateMs: number
  onReading?: ((track: TimeSeries, time: number, reading: Reading) => void) | undefined
}

/** Decides when alerts begin and end. It has no clock and does no I/O, so live and past figures run the same code. */
export class Evaluator {
  /** The newest alert of each series and rule, by place and then by rule. */
  readonly #latest = new Map<string, Map<string, AlertRecord>>()
  readonly #open = new Set<AlertRecord>()

  /** Carries on from stored alerts, oldest first. */
  constructor(stored: readonly AlertRecord[] = []) {
    for (const alert of stored) if (alert.state !== 'dropped') this.#remember(alert)
  }

  get open(): ReadonlySet<AlertRecord> {
    return this.#open
  }

  /** Brings the open alerts up to date in place, and returns those that began. */
  evaluate(rules: readonly Rule[], snapshot: Snapshot): AlertRecord[] {
    const begun: AlertRecord[] = []
    for (const alert of this.#open) alert.noData = true
    for (const track of snapshot.tracks) {
      for (const rule of rules) {
        const alert = watches(rule, track.series) && this.#scan(rule, track, snapshot)
        if (alert) begun.push(alert)
      }
    }
    for (const alert of this.#open) {
      const rule = rules.find(({ name, signal }) => name === alert.rule && signal === alert.signal)
      advance(alert, rule && watches(rule, alert) ? rule : undefined, snapshot.now)
      if (alert.endsAt !== null) this.#open.delete(alert)
    }
    return begun
  }

  /** Lets go of an alert that has ended. */
  forget(alert: AlertRecord): void {
    const alerts = this.#latest.get(seriesKey(alert))
    if (alerts?.get(alert.rule) === alert) alerts.delete(alert.rule)
    if (alerts?.size === 0) this.#latest.delete(seriesKey(alert))
  }

  #remember(alert: AlertRecord): void {
    const alerts = this.#latest.get(seriesKey(alert)) ?? new Map<string, AlertRecord>()
    this.#latest.set(seriesKey(alert), alerts.set(alert.rule, alert))
    if (alert.endsAt === null) this.#open.add(alert)
  }

  /** Reads each window that may have changed, oldest first. Reading one twice changes nothing. */
  #scan(rule: Rule, track: TimeSeries, snapshot: Snapshot): AlertRecord | undefined {
    const { now, lateMs, onReading } = snapshot
    const namesake = this.#latest.get(track.key)?.get(rule.name)
    const latest = namesake?.signal === rule.signal ? namesake : undefined
    const open = latest?.endsAt === null ? latest : undefined
    // What an earlier alert covered cannot start another.
    const coveredUntil = latest && !open ? (latest.clearSince ?? latest.lastBreachAt) : 0
    const earliest = Math.ceil(coveredUntil / BUCKET_MS)
    const oldest = Math.ceil((now - lateMs) / BUCKET_MS)
    const normal = startsFromNormal(rule.signal) ? snapshot.normalOf(track) : undefined
    let alert = open
    if (alert && (alert.clearSince ?? 0) > (oldest - 1) * BUCKET_MS) alert.clearSince = null

    for (let end = Math.max(oldest, earliest + 1); (end - 1) * BUCKET_MS < now; end++) {
      const time = Math.min(end * BUCKET_MS, now)
      if (alert && time < alert.startsAt) continue
      // The open bucket comes on top of a whole window.
      const first = Math.floor((time - rule.windowMs) / BUCKET_MS)
      const reading = read(rule, track, { first, end, earliest }, alert ? alert.normal : normal, alert !== undefined)
      if (!reading) continue
      onReading?.(track, time, reading)
      if (!alert && reading.verdict === 'breach')
        alert = begin(rule, track.series, time, reading.value, snapshot.normalOf(track))
      if (alert) observe(alert, rule, reading, time, now)
    }
    if (!alert || alert === open) return undefined
    this.#remember(alert)
    return alert
  }
}

function begin(rule: Rule, place: Series, time: number, value: number, normal: Normal | undefined): AlertRecord {
  return {
    ...place,
    id: stableId(rule.name, rule.signal, seriesKey(place), Math.ceil(time / BUCKET_MS)),
    rule: rule.name,
    signal: rule.signal,
    severity: rule.severity,
    state: 'pending',
    value,
    worstValue: value,
    threshold: rule.threshold,
    normal,
    startsAt: time,
    firedAt: null,
    endsAt: null,
    resolution: null,
    lastBreachAt: time,
    lastDataAt: time,
    clearSince: null,
    noData: false,
    leadingError: null,
    incidentIds: [],
    replayed: false,
    settled: false,
  }
}

function observe(alert: AlertRecord, rule: Rule, { verdict, value }: Reading, time: number, now: number): void {
  alert.lastDataAt = Math.max(alert.lastDataAt, time)
  alert.noData = time < now
  const pending = alert.state === 'pending'
  if (verdict !== 'breach') {
    alert.clearSince = pending || verdict === 'healthy' ? (alert.clearSince ?? time) : null
    return
  }
  if (pending && alert.clearSince !== null) alert.startsAt = time
  alert.clearSince = null
  alert.lastBreachAt = Math.max(alert.lastBreachAt, time)
  alert.value = value
  alert.threshold = rule.threshold
  alert.worstValue = (rule.signal === 'quota_low' ? Math.min : Math.max)(alert.worstValue, value)
  if (pending && time - alert.startsAt >= rule.forMs) {
    alert.state = 'firing'
    alert.firedAt = now
  }
  if (alert.firedAt === now) alert.firedValue = value
}

function advance(alert: AlertRecord, rule: Rule | undefined, now: number): void {
  const end = (resolution: AlertRecord['resolution']): void => {
    alert.state = alert.state === 'pending' ? 'dropped' : 'resolved'
    alert.resolution = resolution
    alert.endsAt = now
  }
  // An alert that late spans both began and ended is still seen firing once.
  if (alert.firedAt === now) return
  if (!rule) end('rule_removed')
  else if (hasRecovered(alert, rule, now)) end('recovered')
  else if (now - Math.max(alert.lastDataAt, alert.watchedSince ?? 0) >= rule.noDataMs) end('no_data')
}

function hasRecovered({ state, clearSince, lastDataAt }: AlertRecord, rule: Rule, now: number): boolean {
  if (clearSince === null) return false
  // Late spans may yet show that a pending alert's breach went on.
  return state === 'pending' ? now - clearSince > LATE_MS : lastDataAt - clearSince >= rule.holdMs
}
