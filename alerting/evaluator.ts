import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { trouble } from '../model/figures.ts'
import { seriesKey } from '../model/series.ts'
import type { TimeSeries } from '../model/time-series.ts'
import { advance, begin, LATE_MS, observe, reopen } from './lifecycle.ts'
import { NORMAL_MS, type Normal } from './normal.ts'
import type { AlertRecord } from './record.ts'
import { appliesTo, type Rule } from './rules.ts'
import { signalOf } from './signals/index.ts'
import { type Reading, STRETCH_MS, type Window } from './signals/signal.ts'

/** This long after an alert has ended, no window that is still read can reach back into it. */
export const SETTLE_MS = LATE_MS + STRETCH_MS

/** All that one evaluation looks at. */
export interface Snapshot {
  now: number
  /** In 10-second slots. Every series with an open alert is here, unless it had no traffic. */
  figures: readonly TimeSeries[]
  /** The normal for a window of this series that starts at this time. */
  normalOf(figures: TimeSeries, windowStart: number): Normal | undefined
  /** How far back figures may have changed since the last evaluation: up to `LATE_MS`, and 0 over stored history. */
  lateMs: number
  wrongClockOf?(figures: TimeSeries): AlertRecord['wrongClock']
  onReading?: ((figures: TimeSeries, time: number, reading: Reading) => void) | undefined
}

/** Decides when alerts begin and end. It has no clock and does no I/O, so live and past figures run the same code. */
export class Evaluator {
  /** The newest alert of each series and rule, by series and then by rule. */
  readonly #latest = new Map<string, Map<string, AlertRecord>>()
  readonly #open = new Set<AlertRecord>()

  /** Carries on from stored alerts. */
  constructor(stored: readonly AlertRecord[] = []) {
    for (const alert of stored) if (alert.state !== 'dropped') this.remember(alert)
  }

  get open(): ReadonlySet<AlertRecord> {
    return this.#open
  }

  /** Brings the open alerts up to date in place, and returns those that began. */
  evaluate(rules: readonly Rule[], snapshot: Snapshot): AlertRecord[] {
    const begun: AlertRecord[] = []
    for (const alert of this.#open) alert.noData = true
    for (const figures of snapshot.figures) {
      for (const rule of rules) {
        const alert = appliesTo(rule, figures.series) && this.#scan(rule, figures, snapshot)
        if (alert) begun.push(alert)
      }
    }
    for (const alert of this.#open) {
      const rule = rules.find(({ name, signal }) => name === alert.rule && signal === alert.signal)
      if (alert.endsAt === null) advance(alert, rule && appliesTo(rule, alert) ? rule : undefined, snapshot.now)
      if (alert.endsAt !== null) this.#open.delete(alert)
    }
    return begun
  }

  /** Takes an alert into account that was stored or found elsewhere. */
  remember(alert: AlertRecord): void {
    const alerts = this.#latest.get(seriesKey(alert)) ?? new Map<string, AlertRecord>()
    const other = alerts.get(alert.rule)
    if (alert.endsAt === null) this.#open.add(alert)
    else if (other && (other.endsAt === null || other.lastBreachAt > alert.lastBreachAt)) return
    this.#latest.set(seriesKey(alert), alerts.set(alert.rule, alert))
  }

  /** Lets go of an alert that has ended. */
  forget(alert: AlertRecord): void {
    const alerts = this.#latest.get(seriesKey(alert))
    if (alerts?.get(alert.rule) === alert) alerts.delete(alert.rule)
    if (alerts?.size === 0) this.#latest.delete(seriesKey(alert))
  }

  /** Reads each window that may have changed, oldest first. Reading one twice changes nothing. */
  #scan(rule: Rule, figures: TimeSeries, snapshot: Snapshot): AlertRecord | undefined {
    const { now, lateMs, onReading } = snapshot
    const signal = signalOf(rule.signal)
    const namesake = this.#latest.get(figures.key)?.get(rule.name)
    const latest = namesake?.signal === rule.signal ? namesake : undefined
    const open = latest?.endsAt === null ? latest : undefined
    // What an earlier alert covered cannot start another.
    const coveredUntil = latest && !open ? (latest.clearSince ?? latest.lastBreachAt) : 0
    const earliest = Math.ceil(coveredUntil / BUCKET_MS)
    const oldest = Math.ceil((now - lateMs) / BUCKET_MS)
    let alert = open
    if (alert && (alert.clearSince ?? 0) > (oldest - 1) * BUCKET_MS) alert.clearSince = null
    const normalBefore = (slot: number): Normal | undefined =>
      alert ? alert.normal : this.#normalBefore(slot * BUCKET_MS, figures, snapshot)

    for (let end = Math.max(oldest, earliest + 1); (end - 1) * BUCKET_MS < now; end++) {
      const time = Math.min(end * BUCKET_MS, now)
      // The open bucket comes on top of a whole window.
      const first = Math.floor((time - rule.windowMs) / BUCKET_MS)
      if ((alert && time < alert.startsAt) || figures.sum('attempts', first, end) === 0) continue
      // An outage that has looked over is no evidence that a later flake is more than chance.
      const clearSlot = alert?.state === 'pending' && alert.dueAt ? (alert.clearSince ?? 0) / BUCKET_MS : 0
      const evidenceFrom = Math.max(earliest, Math.min(first, Math.floor(clearSlot)))
      const window = { figures, first, end, earliest: evidenceFrom, normalBefore, hasAlert: alert !== undefined }
      const reading = signal.read(window, rule)
      if (!reading) continue
      onReading?.(figures, time, reading)
      if (reading.verdict === 'breach') {
        if (!alert && latest?.past && time - coveredUntil < rule.holdMs) alert = reopen(latest)
        alert ??= {
          ...begin(rule, figures.series, time, reading.value),
          normal: reading.normal ?? normalBefore(first),
          wrongClock: snapshot.wrongClockOf?.(figures),
        }
        noteBreach(alert, window)
      }
      if (alert) observe(alert, rule, reading, time, now)
    }
    if (!alert || alert === open) return undefined
    this.remember(alert)
    return alert === latest ? undefined : alert
  }

  /** Once another rule has seen an outage begin, the normal is taken from before that. */
  #normalBefore(time: number, figures: TimeSeries, { normalOf }: Snapshot): Normal | undefined {
    for (const { endsAt, startsAt, normal } of this.#latest.get(figures.key)?.values() ?? []) {
      if (startsAt < time && time - startsAt < NORMAL_MS && (endsAt ?? Infinity) > time) return normal
    }
    return normalOf(figures, time)
  }
}

function noteBreach(alert: AlertRecord, { figures, first, end }: Window): void {
  const [attempts, errors, retries] = [
    figures.sum('attempts', first, end),
    figures.sum('errors', first, end),
    figures.sum('retries', first, end),
  ]
  alert.trouble = Math.max(alert.trouble ?? 0, trouble({ attempts, errors, retries }))
  alert.longestMs = Math.max(alert.longestMs ?? 0, figures.longestMs(first, end))
  if (retries > 0 || figures.sum('inferred', first, end) < attempts) alert.neverRetried = false
}
