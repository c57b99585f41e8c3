import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Link } from '../model/call-graph.ts'
import type { Range } from '../model/range.ts'
import { seriesKey } from '../model/series.ts'
import { ceilTo, floorTo, HOUR_MS, MINUTE_MS } from '../model/time.ts'
import type { Store } from '../store/index.ts'
import { ActiveAlerts } from './active-alerts.ts'
import type { Details } from './details.ts'
import { endAsPast, LATE_MS, worseValue } from './lifecycle.ts'
import { type AlertRecord, isFiring } from './record.ts'
import { reachOf, readNormalMinutes, readWindows } from './rule-inputs.ts'
import type { Rule } from './rules.ts'
import { stepThrough } from './step-through.ts'

const CHUNK_MS = 20 * MINUTE_MS
/** Alerts on one series that are no further apart than this are about one outage. */
const SAME_OUTAGE_MS = MINUTE_MS

/** The alerts that stored figures raise, with the links that grouped them. */
export interface Replayed {
  alerts: AlertRecord[]
  links: Link[]
}

/** Runs the rules over a past range. It starts earlier and goes on longer, to see whole the alerts that touch it. */
export async function replayRange(
  store: Store,
  rules: readonly Rule[],
  details: Details,
  range: Range,
  { now, signal }: { now: number; signal?: AbortSignal | undefined },
): Promise<Replayed> {
  const holdMs = Math.min(Math.max(0, ...rules.map((rule) => rule.holdMs + rule.forMs)), HOUR_MS)
  const [reachedUntil, present] = [range.to + reachOf(rules), floorTo(now, BUCKET_MS)]
  const active = new ActiveAlerts(details)
  const goesOn = (time: number): boolean => time < reachedUntil || (active.open.length > 0 && time < range.to + HOUR_MS)
  for (let from = floorTo(range.from - holdMs - LATE_MS, BUCKET_MS); from < present && goesOn(from); from += CHUNK_MS) {
    signal?.throwIfAborted()
    const chunk = { from, to: Math.min(from + CHUNK_MS, present) }
    const figures = await readWindows(store, rules, chunk, { open: active.open })
    const series = figures.map((one) => one.series)
    const minutes = await readNormalMinutes(store, rules, chunk, series)
    for (const snapshot of stepThrough(figures, minutes, chunk.from, chunk.to)) await active.step(rules, snapshot)
  }
  const touches = (alert: AlertRecord): boolean =>
    alert.startsAt <= ceilTo(reachedUntil, BUCKET_MS) && (alert.endsAt ?? Infinity) >= range.from
  // Live evaluation judges those that begin later.
  const isLate = (alert: AlertRecord): boolean => alert.firedAt !== null && alert.startsAt < now - LATE_MS
  return { alerts: [...active.alerts].filter((alert) => isLate(alert) && touches(alert)), links: active.links }
}

export function ruleAndSeries(alert: AlertRecord): string {
  return `${alert.rule} ${alert.signal} ${seriesKey(alert)}`
}

/** Whether a replay has found again what `known` is about. Replays go by the times that the spans state. */
export function isSameOutage(known: AlertRecord, found: AlertRecord): boolean {
  const offsetMs = known.wrongClock?.offsetMs ?? 0
  const endOf = ({ clearSince, lastDataAt }: AlertRecord): number => (clearSince ?? lastDataAt) + SAME_OUTAGE_MS
  return known.startsAt + offsetMs <= endOf(found) && found.startsAt <= endOf(known) + offsetMs
}

/** For an outage that is still going on, though all its spans are late. */
export function fireLate(alert: AlertRecord, now: number): void {
  Object.assign(alert, { state: 'firing', past: false, firedAt: now, endsAt: null, resolution: null, resumedAt: now })
}

/** Brings an alert up to date with what later spans show of its outage. True if that changed it. */
export function extend(known: AlertRecord, found: AlertRecord, now: number): boolean {
  const fromLateSpans = known.past || (known.state === 'firing' && known.noData)
  if (!fromLateSpans || known.wrongClock) return false
  const before = JSON.stringify(known)
  known.startsAt = Math.min(known.startsAt, found.startsAt)
  known.worstValue = worseValue(known, found.worstValue)
  if (found.lastDataAt > known.lastDataAt) {
    const { value, lastBreachAt, lastDataAt, clearSince, resolution } = found
    Object.assign(known, { value, lastBreachAt, lastDataAt, clearSince })
    if (known.past && isFiring(found)) fireLate(known, now)
    else if (known.past) endAsPast(known, clearSince === null ? 'no_data' : 'recovered')
    else if (resolution === 'recovered') Object.assign(known, { state: 'resolved', resolution, endsAt: now })
    else known.resumedAt = now
  }
  return JSON.stringify(known) !== before
}
