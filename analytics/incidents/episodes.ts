import type { Share } from '../../alerting/normal.ts'
import { WORST_NORMAL } from '../../alerting/signals.ts'
import { surprise } from '../../model/surprise.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { TimeSeries } from '../../model/time-series.ts'

/** A stretch in which a series did worse than usual: slots from `first` up to, but without, `end`. */
export interface Episode {
  track: TimeSeries
  first: number
  end: number
}

export interface Evidence extends Episode {
  /** See `surprise`. */
  strength: number
}

const SHARES: readonly Share[] = ['errors', 'class:permanent', 'retries']
/** This long of ordinary traffic separates two episodes. */
const CALM_MS = 2 * MINUTE_MS
/** A milder start or end belongs to an episode if chance would give it about once in a thousand times. */
const MILD_STRENGTH = 7
const SAMPLE_ATTEMPTS = 200

/** The lower quartile of a share over runs of attempts, which an outage does not lift. Before `slot`, if there are any. */
function usualShare(track: TimeSeries, share: Share, slot: number): number {
  const { grid } = track
  const end = track.sum('attempts', grid.first, slot) >= SAMPLE_ATTEMPTS / 10 ? Math.min(slot, grid.end) : grid.end
  const samples: number[] = []
  for (let first = grid.first, at = first + 1; at <= end; at++) {
    const attempts = track.sum('attempts', first, at)
    if (attempts < SAMPLE_ATTEMPTS && (at < end || samples.length > 0 || attempts === 0)) continue
    samples.push(track.sum(share, first, at) / attempts)
    first = at
  }
  const quartile = samples.sort((a, b) => a - b)[Math.floor(samples.length / 4)] ?? 0
  return share === 'class:permanent' ? quartile : Math.min(quartile, WORST_NORMAL)
}

/** Every stretch in which errors, permanent errors or retries stood above their usual share before `calmUntil`. */
export function findEpisodes(track: TimeSeries, calmUntil: number): Evidence[] {
  return SHARES.flatMap((share) => {
    if (track.sum(share) === 0) return []
    const usual = usualShare(track, share, calmUntil)
    const tolerated = Math.min(usual + 0.05 + Math.min(usual / 2, 0.1), 0.99)
    const strengthOf = (first: number, end: number): number =>
      surprise(track.sum(share, first, end), track.sum('attempts', first, end), Math.max((usual + tolerated) / 2, 0.01))

    return risesOf(track, share, tolerated, track.grid, CALM_MS).map((loose) => {
      // Stray failures just before or after an outage would blur its edges.
      const height = track.sum(share, loose.first, loose.end) / track.sum('attempts', loose.first, loose.end)
      const cores = risesOf(track, share, (usual + height) / 2, loose, 0)
      const telling = cores.filter((core) => strengthOf(core.first, core.end) >= MILD_STRENGTH)
      let { first, end } = { first: telling[0]?.first ?? loose.first, end: telling.at(-1)?.end ?? loose.end }
      if (strengthOf(loose.first, first) >= MILD_STRENGTH) first = loose.first
      if (strengthOf(end, loose.end) >= MILD_STRENGTH) end = loose.end
      // Where there are never failures, even the first one is part of it, also if it just missed the rise's first slot.
      const lead = track.sum(share, loose.first - 1, loose.first) > 0 ? loose.first - 1 : loose.first
      if (track.sum(share, track.grid.first, lead) === 0) [first, end] = [lead, loose.end]
      return { track, first, end, strength: strengthOf(first, end) }
    })
  })
}

/** A cumulative sum of the excess over `level`: a rise runs from where the sum leaves zero to where it peaks. */
function risesOf(
  track: TimeSeries,
  share: Share,
  level: number,
  within: Omit<Episode, 'track'>,
  calmMs: number,
): Episode[] {
  const rises: Episode[] = []
  let rise: Episode | undefined
  let [sum, peak, calm] = [0, 0, 0]
  for (let slot = within.first; slot < within.end; slot++) {
    const attempts = track.sum('attempts', slot, slot + 1)
    if (attempts === 0) continue
    const excess = track.sum(share, slot, slot + 1) - level * attempts
    if (!rise && excess <= 0) continue
    if (!rise) {
      rise = { track, first: slot, end: slot }
      rises.push(rise)
      ;[sum, peak] = [0, 0]
    }
    sum += excess
    calm = excess > 0 ? 0 : calm + track.grid.stepMs
    if (sum > peak) [peak, rise.end] = [sum, slot + 1]
    if (sum <= 0 || calm > calmMs) {
      // What came after the peak may hold a smaller rise of its own.
      slot = rise.end - 1
      rise = undefined
    }
  }
  return rises
}

/** From the earliest start to the latest end, on the first one's track. */
export function spanOf(episodes: readonly [Episode, ...Episode[]]): Episode {
  const first = Math.min(...episodes.map((episode) => episode.first))
  return { track: episodes[0].track, first, end: Math.max(...episodes.map((episode) => episode.end)) }
}

export function overlaps(episode: Episode, first: number, end: number): boolean {
  return episode.first < end && episode.end > first
}

/** Whether attempts went through after the episode. Silence is not recovery, and neither is a fall in retries. */
export function hasRecovered({ track, first, end }: Episode): boolean {
  const until = end + Math.max(1, CALM_MS / track.grid.stepMs)
  const attempts = track.sum('attempts', end, until)
  const tolerated = usualShare(track, 'errors', first) + 0.1
  return (
    attempts >= 3 &&
    track.sum('errors', end, until) <= tolerated * attempts &&
    track.sum('stop:quota', end, until) === 0
  )
}
