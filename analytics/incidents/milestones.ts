import { ERROR_CLASSES, type ErrorClass } from '@retrylens/sdk/attributes'
import { LOW_QUOTA } from '../../model/figures.ts'
import type { Range } from '../../model/range.ts'
import type { Series } from '../../model/series.ts'
import { surprise } from '../../model/surprise.ts'
import type { Column, Count, TimeSeries } from '../../model/time-series.ts'
import { boundsOf, type Disturbance, failureRises, rangeOf } from './disturbances.ts'
import { RECENT_MS, slotsIn, trialsOf, usualShare } from './normal.ts'

export type MilestoneKind = 'failure' | 'retry' | 'quotaLow' | 'quotaStop' | 'giveUp' | 'lastFailure'

/** Something that happened to one edge. The figures give its step, and the attempts then its exact time. */
export interface Milestone {
  kind: MilestoneKind
  edge: Series
  step: Range
  time: number
  /** Whether the edge had none of these in the hour before. If it had, this is only where they became more. */
  isFirst: boolean
  errorClass?: ErrorClass
  error?: string | null
}

/** A call that ends for one of these reasons ran out of retries. */
export const GIVE_UPS = ['not_idempotent', 'max_attempts', 'time_budget', 'quota', 'nested', 'unknown'] as const

const GIVE_UP_COUNTS = GIVE_UPS.map((reason) => `stop:${reason}` as const)

export const MILESTONE_COLUMNS: Column[] = [
  ...(['attempts', 'retries', 'errors', 'recovered', 'failed', 'quotaLevel'] as const),
  ...ERROR_CLASSES.map((name) => `class:${name}` as const),
  ...GIVE_UP_COUNTS,
]

/** What changed for an edge in its disturbance. `earlier` has its figures for the hour before, in longer steps. */
export function milestonesOf(disturbance: Disturbance, earlier: TimeSeries): Milestone[] {
  const { counts, first, end } = disturbance
  const { stepMs } = counts.grid
  const at = (kind: MilestoneKind, slot: number, isFirst: boolean, errorClass?: ErrorClass): Milestone => {
    const step = { from: slot * stepMs, to: (slot + 1) * stepMs }
    return { kind, edge: counts.series, step, time: kind === 'lastFailure' ? step.to : step.from, isFirst, errorClass }
  }
  // Retries and give-ups trail the failures that cause them.
  const slots = Array.from({ length: end - first + 1 }, (_, offset) => first + offset)
  const begin = (kind: MilestoneKind, which: readonly Count[], errorClass?: ErrorClass): Milestone[] => {
    const changed = which.filter((count) => hasRisen(disturbance, earlier, count))
    const slot = slots.find((one) => changed.some((count) => counts.sum(count, one, one + 1) > 0))
    const isFirst = which.every((count) => countBefore(disturbance, earlier, count) === 0)
    return slot === undefined ? [] : [at(kind, slot, isFirst, errorClass)]
  }

  const failures = ERROR_CLASSES.flatMap((name) => begin('failure', [`class:${name}`], name))
  const rises = failureRises(disturbance)
  const failingEnd = rises.length > 0 ? boundsOf(rises).end : end
  const lasts = failures.flatMap(({ errorClass = 'unknown' }) => {
    const slot = slots.findLast((one) => one < failingEnd && counts.sum(`class:${errorClass}`, one, one + 1) > 0)
    return slot === undefined ? [] : at('lastFailure', slot, false, errorClass)
  })
  const isLow = (from: number, to: number): boolean => (counts.lowestQuota(from, to) ?? 1) < LOW_QUOTA
  const lowSlot = isLow(first - 1, first) ? undefined : slots.find((slot) => isLow(slot, slot + 1))
  return [
    ...failures,
    ...begin('retry', ['retries']),
    ...(lowSlot === undefined ? [] : [at('quotaLow', lowSlot, true)]),
    ...begin('quotaStop', ['stop:quota']),
    ...begin('giveUp', GIVE_UP_COUNTS),
    ...lasts,
  ]
}

/** The slots of `earlier` that lie wholly in the hour before the disturbance. */
function hourBefore(disturbance: Disturbance, earlier: TimeSeries): [first: number, end: number] {
  const end = Math.floor(rangeOf(disturbance).from / earlier.grid.stepMs)
  return [end - slotsIn(RECENT_MS, earlier), end]
}

function countBefore(disturbance: Disturbance, earlier: TimeSeries, count: Count): number {
  const { counts, first } = disturbance
  const [from, end] = hourBefore(disturbance, earlier)
  return earlier.sum(count, from, end) + counts.sum(count, slotsIn(end * earlier.grid.stepMs, counts), first)
}

/** The usual 404s are no part of an outage, and neither are the usual retries. */
function hasRisen(disturbance: Disturbance, earlier: TimeSeries, count: Count): boolean {
  const { counts, first, end } = disturbance
  const hour = hourBefore(disturbance, earlier)
  const [hits, attempts] = [counts.sum(count, first, end + 1), trialsOf(counts, count, first, end + 1)]
  const mean = earlier.sum(count, ...hour) / trialsOf(earlier, count, ...hour)
  if (!(mean > 0)) return hits > 0
  // Something rare is missing from most runs of attempts, so only its mean tells how usual it is.
  const usual = Math.max(usualShare(earlier, count, ...hour), Math.min(mean, 0.005))
  return surprise(hits, attempts, Math.min(usual * 1.5, usual + 0.1)) >= 5
}
