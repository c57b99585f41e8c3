import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../model/range.ts'
import { DAY_MS, MINUTE_MS } from '../model/time.ts'
import type { Store } from '../store/index.ts'
import { FigureChanges } from '../store/read/changes.ts'
import type { Details } from './details.ts'
import { fireLate, type Replayed, replayRange, ruleAndSeries } from './late-outages.ts'
import { endAsPast, LATE_MS } from './lifecycle.ts'
import type { AlertRecord } from './record.ts'
import type { Rule } from './rules.ts'
import { WrongClocks } from './wrong-clocks.ts'

/** Late figures are judged once they stop changing, or after this long. */
const PATIENCE_MS = 15_000
/** Changes this close together are replayed as one range. */
const JOIN_MS = 30 * MINUTE_MS
const LONGEST_DOWNTIME_MS = 7 * DAY_MS
/** How long an outage whose figures just stop is watched, to see whether more of it keeps coming. */
const WATCH_MS = 2.5 * BUCKET_MS

/** Where a series' figures ended at some time. */
interface Progress {
  lastDataAt: number
  seenAt: number
}

/** Finds the outages that live evaluation cannot see: their spans came too late for it, or it was not running. */
export class CatchUp {
  readonly #store: Store
  readonly #changes = new FigureChanges(MINUTE_MS)
  #ranges: Range[] = []
  #waitingSince: number | undefined
  /** The first look also finds changes that an earlier process has judged. */
  #ignoreBefore: number | undefined
  /** By rule and series, for the alerts that had not ended when their figures did. */
  #unfinished = new Map<string, Progress>()

  constructor(store: Store) {
    this.#store = store
  }

  /** Says that nothing was evaluated between these times. */
  missed(from: number, to: number): void {
    // What changed shortly before may not have been judged either.
    this.#ignoreBefore ??= from - 2 * MINUTE_MS
    if (to - from < LATE_MS / 2) return
    this.#ranges.push({ from: Math.max(from, to - LONGEST_DOWNTIME_MS), to })
  }

  /** Looks once, and hands over what it finds. If that fails, the next turn finds it again. */
  async turn(
    rules: readonly Rule[],
    details: Details,
    adopt: (found: Replayed) => Promise<void>,
    options: { now: number; signal?: AbortSignal },
  ): Promise<void> {
    const { now } = options
    const changes = await this.#changes.take(this.#store.reads, { from: 0, to: now })
    const late = changes.filter(
      ({ start, changedAt }) => start < now - LATE_MS && changedAt >= (this.#ignoreBefore ?? 0),
    )
    this.#ignoreBefore = 0
    this.#ranges = joined([...this.#ranges, ...late.map(({ start }) => ({ from: start, to: start + MINUTE_MS }))])
    if (this.#ranges.length === 0) return
    this.#waitingSince ??= now
    if (late.length > 0 && now - this.#waitingSince < PATIENCE_MS) return

    const clocks = await WrongClocks.read(this.#store, now)
    const before = this.#unfinished
    this.#unfinished = new Map()
    const ranges = this.#ranges.splice(0)
    try {
      for (let range = ranges.at(-1); range; ranges.pop(), range = ranges.at(-1)) {
        const { alerts, links } = await replayRange(this.#store, rules, details, range, options)
        // Live evaluation reads those at the times where they belong.
        const onTime = alerts.filter((alert) => !clocks.of(alert)?.wholeService)
        const decided = onTime.toReversed().filter((alert) => this.#decide(alert, before, now))
        if (decided.length > 0) await adopt({ alerts: decided, links })
      }
    } finally {
      this.#ranges.push(...ranges)
    }
    this.#waitingSince = undefined
  }

  /** Makes a replayed alert a past one, or a firing one if it keeps pace with the clock. False while that is unknown. */
  #decide(alert: AlertRecord, before: ReadonlyMap<string, Progress>, now: number): boolean {
    const { lastDataAt, clearSince } = alert
    const key = ruleAndSeries(alert)
    alert.foundAt = now
    // Alerts come newest first, and only the newest of a series can still be going on.
    if (clearSince === null && !this.#unfinished.has(key) && now - lastDataAt < DAY_MS) {
      const seen = before.get(key) ?? { lastDataAt, seenAt: now }
      const [elapsedMs, advancedMs] = [now - seen.seenAt, lastDataAt - seen.lastDataAt]
      const isBacklog = Math.abs(advancedMs) > 2 * elapsedMs + BUCKET_MS
      this.#unfinished.set(key, isBacklog ? { lastDataAt, seenAt: now } : seen)
      if (elapsedMs < WATCH_MS || isBacklog) {
        this.#ranges.push({ from: alert.startsAt, to: lastDataAt })
        return false
      }
      if (advancedMs > BUCKET_MS && advancedMs >= elapsedMs / 2) {
        fireLate(alert, now)
        return true
      }
    }
    endAsPast(alert, clearSince === null ? 'no_data' : 'recovered')
    return true
  }
}

function joined(ranges: readonly Range[]): Range[] {
  const result: Range[] = []
  for (const { from, to } of ranges.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1)
    if (last && from <= last.to + JOIN_MS) last.to = Math.max(last.to, to)
    else result.push({ from, to })
  }
  return result
}
