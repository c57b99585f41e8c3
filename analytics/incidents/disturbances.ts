import { isSome } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { surprise } from '../../model/surprise.ts'
import type { TimeSeries } from '../../model/time-series.ts'
import {
  type EdgeFigures,
  FOLLOWING_MS,
  normalAt,
  RECENT_MS,
  type Share,
  slotsIn,
  toleratedShare,
  trialsOf,
} from './normal.ts'
import { CALM_MS, CLEAR_STRENGTH, findRises, narrowRise, type Rise, type Slots, strengthOf } from './rises.ts'

/** A stretch in which one edge failed more than is normal for it, with the retries that followed. */
export interface Disturbance extends Slots {
  counts: TimeSeries
  /** Empty where only an alert says that something was wrong. */
  rises: Rise[]
}

export interface Sensitivity {
  /** The strength that a rise needs. */
  least?: number
  /** No normal is taken to be above this. */
  ceiling?: number
}

/** In order of time. Retries only prolong a disturbance: with long waits they come well after its last failure. */
export function findDisturbances(
  figures: EdgeFigures,
  { least = CLEAR_STRENGTH, ceiling = 1 }: Sensitivity = {},
): Disturbance[] {
  const { counts } = figures
  const risesOf = (share: Share): Rise[] =>
    findRises(counts, share, (slot) => Math.min(normalAt(figures, share, slot), ceiling)).filter(
      (rise) => strengthOf(counts, rise) >= least,
    )
  const failures = [...risesOf('errors'), ...risesOf('class:permanent')]
  if (failures.length === 0) return []

  const found: Disturbance[] = []
  const gap = Math.floor(CALM_MS / counts.grid.stepMs)
  for (const rise of [...failures, ...risesOf('retries')].sort((a, b) => a.first - b.first)) {
    const last = found.at(-1)
    if (last && rise.first <= last.end + gap) {
      last.rises.push(rise)
      last.end = Math.max(last.end, rise.end)
    } else found.push({ counts, first: rise.first, end: rise.end, rises: [rise] })
  }
  return found.filter((disturbance) => failureRises(disturbance).length > 0)
}

export function failureRises({ rises }: Pick<Disturbance, 'rises'>): Rise[] {
  return rises.filter(({ share }) => share !== 'retries')
}

/** The same disturbance on `fine`, the edge's figures in shorter steps. */
export function narrowDisturbance(coarse: Disturbance, fine: TimeSeries): Disturbance {
  const scale = coarse.counts.grid.stepMs / fine.grid.stepMs
  const scaled = ({ first, end }: Slots, spare: number): Slots => ({
    first: Math.floor((first - spare) * scale),
    end: Math.min(Math.ceil((end + spare) * scale), fine.grid.end),
  })
  const rises = coarse.rises.map((rise) => {
    const before = coarse.counts.sum(rise.share, rise.first - 1 - slotsIn(RECENT_MS, coarse.counts), rise.first - 1)
    return narrowRise(fine, rise, scaled(rise, 1), before === 0)
  })
  if (!isSome(rises)) return { counts: fine, rises, ...scaled(coarse, 0) }
  return { counts: fine, rises, first: boundsOf(failureRises({ rises })).first, end: boundsOf(rises).end }
}

export function boundsOf(stretches: readonly Slots[]): Slots {
  return { first: Math.min(...stretches.map(({ first }) => first)), end: Math.max(...stretches.map(({ end }) => end)) }
}

export function rangeOf({ counts, first, end }: Disturbance): Range {
  return { from: first * counts.grid.stepMs, to: end * counts.grid.stepMs }
}

export function overlaps(one: Range, other: Range): boolean {
  return one.from < other.to && one.to > other.from
}

/** Errors, permanent ones included. */
export function failuresIn(counts: TimeSeries, { first, end }: Slots): number {
  return counts.sum('errors', first, end) + counts.sum('class:permanent', first, end)
}

/** Good traffic must be about this unlikely while the outage goes on: three calls, after one in which all failed. */
const RECOVERY_STRENGTH = 4.5

/**
 * Whether enough attempts went through after the disturbance to show that it is over. Silence is not recovery, and
 * neither is a lucky moment. `later` has the edge's figures for longer than the disturbance's own do.
 */
export function hasRecovered(disturbance: Disturbance, later: TimeSeries): boolean {
  const { counts } = disturbance
  const rises = failureRises(disturbance)
  const whole: Rise = { ...boundsOf([disturbance]), share: 'errors', normal: 0 }
  return (rises.length > 0 ? rises : [whole]).every((rise) => {
    const height = counts.sum(rise.share, rise.first, rise.end) / trialsOf(counts, rise.share, rise.first, rise.end)
    const showsHealth = (figures: TimeSeries, waitMs: number): boolean => {
      const first = slotsIn(rangeOf(disturbance).to, figures)
      const end = first + slotsIn(waitMs, figures)
      const [attempts, hits] = [trialsOf(figures, rise.share, first, end), figures.sum(rise.share, first, end)]
      return (
        hits <= Math.max(toleratedShare(rise.normal), (rise.normal + height) / 2) * attempts &&
        surprise(attempts - hits, attempts, 1 - Math.min(height, 0.8)) >= RECOVERY_STRENGTH
      )
    }
    return showsHealth(counts, CALM_MS) || showsHealth(later, FOLLOWING_MS)
  })
}
