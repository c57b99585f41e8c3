import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { AlertRecord } from '../../alerting/record.ts'
import { groupBy, isSome } from '../../model/lists.ts'
import { edgeKey } from '../../model/series.ts'
import type { TimeSeries } from '../../model/time-series.ts'
import { type Episode, findEpisodes, overlaps, spanOf } from './episodes.ts'

/** One outage: an episode for each edge that it touched. */
export type Wave = [Episode, ...Episode[]]

/** A edge without an alert is drawn in only if chance would do that to it under once in a million times. */
const CLEAR_STRENGTH = 14
const MAX_WAVES = 10
/** Failures lead an alert by at least the time it takes to notice them. */
const LEAD_MS = 3 * BUCKET_MS

/** The episodes behind an incident's alerts, and those of the other tracks that clearly suffered at the same time. */
export function incidentWave(tracks: readonly TimeSeries[], alerts: readonly AlertRecord[]): Episode[] {
  const alertsByHop = groupBy(alerts, edgeKey)
  const stepMs = tracks[0]?.grid.stepMs ?? BUCKET_MS
  const slotsOf = (some: readonly AlertRecord[]): { first: number; end: number } => ({
    first: Math.floor((Math.min(...some.map(({ startsAt }) => startsAt)) - LEAD_MS) / stepMs),
    end: Math.ceil(Math.max(...some.map(({ lastBreachAt }) => lastBreachAt)) / stepMs),
  })
  const whole = slotsOf(alerts)
  return tracks.flatMap((track) => {
    const own = alertsByHop.get(track.key)
    const { first, end } = own ? slotsOf(own) : whole
    const episodes = findEpisodes(track, whole.first).filter((episode) => episode.first < end)
    const during = episodes.filter((episode) => overlaps(episode, first, end))
    const clear = during.filter(({ strength }) => strength >= CLEAR_STRENGTH)
    // A rule with a long window can fire after its cause has passed.
    const latest = episodes.sort((a, b) => a.end - b.end).slice(-1)
    const behindAlert = [clear, during, latest, [{ track, first, end }]].find(isSome)
    const chosen = own ? behindAlert : clear
    return chosen && isSome<Episode>(chosen) ? [spanOf(chosen)] : []
  })
}

/** The largest outages in the slots from `first` on, largest first. With none, whatever failed or was retried at all. */
export function wavesFrom(tracks: readonly TimeSeries[], first: number): Wave[] {
  const clear = tracks
    .flatMap((track) => findEpisodes(track, first))
    .filter((episode) => episode.strength >= CLEAR_STRENGTH && episode.end > first)
    .map(({ track, end, ...episode }) => ({ track, first: Math.max(episode.first, first), end }))
  if (clear.length === 0) return [tracks.flatMap((track) => troubledSpan(track, first))].filter(isSome)

  const groups: Episode[][] = []
  let reach = Number.NEGATIVE_INFINITY
  for (const episode of clear.sort((a, b) => a.first - b.first)) {
    if (episode.first > reach) groups.push([])
    groups.at(-1)?.push(episode)
    reach = Math.max(reach, episode.end)
  }
  const waves = groups.map((group) => [...groupBy(group, ({ track }) => track.key).values()].filter(isSome).map(spanOf))
  return waves
    .filter(isSome)
    .sort((a, b) => sizeOf(b) - sizeOf(a))
    .slice(0, MAX_WAVES)
}

function troubleIn(track: TimeSeries, first: number, end: number): number {
  return track.sum('errors', first, end) + track.sum('class:permanent', first, end) + track.sum('retries', first, end)
}

function sizeOf(wave: readonly Episode[]): number {
  return wave.reduce((sum, { track, first, end }) => sum + troubleIn(track, first, end), 0)
}

function troubledSpan(track: TimeSeries, from: number): Episode[] {
  let [first, end] = [from, track.grid.end]
  if (troubleIn(track, first, end) === 0) return []
  while (troubleIn(track, first, first + 1) === 0) first++
  while (troubleIn(track, end - 1, end) === 0) end--
  return [{ track, first, end }]
}
