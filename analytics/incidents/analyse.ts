import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { type AlertRecord, isFiring } from '../../alerting/record.ts'
import { CallGraph, type Link } from '../../model/call-graph.ts'
import { distinct, isSome } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { dependencyKey, edgeKey, filterOf, type Series, type SeriesFilter } from '../../model/series.ts'
import { DAY_MS, HOUR_MS, MINUTE_MS, toRfc3339 } from '../../model/time.ts'
import { type Grid, gridOf, TimeSeries } from '../../model/time-series.ts'
import type { Store } from '../../store/index.ts'
import { readLinks } from '../../store/read/links.ts'
import { readTargets } from '../../store/read/targets.ts'
import { readTimeSeries, type Selection } from '../../store/read/time-series.ts'
import { edgeCondition, seriesCondition } from '../../store/series.ts'
import { type Sql, sql } from '../../store/sql.ts'
import type { Config } from '../config.ts'
import { review } from '../findings/review.ts'
import { type Episode, hasRecovered, spanOf } from './episodes.ts'
import { type IncidentFinding, incidentFindingSchema, type Timeline } from './schema.ts'
import { BEFORE_MS, SAMPLE_MS, tellStory } from './story.ts'
import { chartOf, HOP_FIGURES, impactOf, TOTAL_FIGURES } from './totals.ts'
import { incidentWave, wavesFrom } from './waves.ts'

/** What the attempts say about an incident. */
export interface Analysis extends Omit<Timeline, 'from' | 'to'> {
  id: string
  onset: number
  recoveredAt: number | null
  findings: IncidentFinding[]
  /** Set where it was slow to work out: until then, it is read from the archive. */
  servedUntil?: number
}

const STEPS = [BUCKET_MS, MINUTE_MS, 5 * MINUTE_MS, HOUR_MS, 6 * HOUR_MS, DAY_MS]
const MAX_SLOTS = 1100
const MAX_INCIDENT_HOPS = 1000
const MAX_TIMELINE_HOPS = 100
const CHART_MARGIN_MS = 5 * MINUTE_MS

async function gridFor(store: Store, from: number, to: number): Promise<Grid> {
  const finest = from < (await store.coverage()).rollup_10s.from ? MINUTE_MS : BUCKET_MS
  const fits = STEPS.find((step) => step >= finest && (to - from) / step <= MAX_SLOTS)
  return gridOf(Math.max(0, from), to, fits ?? Math.ceil((to - from) / MAX_SLOTS / DAY_MS) * DAY_MS)
}

function mostTroubled(limit: number, always: readonly Series[] = []): Selection {
  const score = sql`attempts - calls + errors + class_permanent + stop_quota + ifNull(quota_level < 1, 0)`
  return { score, additive: true, always, limit }
}

async function readTotal(store: Store, grid: Grid, where: Sql): Promise<TimeSeries> {
  const [total] = await readTimeSeries(store, store.reads, { grid, columns: TOTAL_FIGURES, by: 'all', where })
  return total ?? new TimeSeries({ environment: '', service: '', dependency: '', operation: null }, grid, [], {})
}

/** The story of any stretch of time. Its impact covers every series that the filter lets through. */
export async function analyseRange(
  store: Store,
  { from, to }: Range,
  filter: SeriesFilter,
  config: Config,
): Promise<Timeline> {
  const grid = await gridFor(store, from - BEFORE_MS, to)
  const first = Math.floor(from / grid.stepMs)
  const where = seriesCondition(filter)
  const [tracks, total] = await Promise.all([
    readTimeSeries(store, store.reads, {
      grid,
      columns: HOP_FIGURES,
      by: 'edge',
      where,
      only: mostTroubled(MAX_TIMELINE_HOPS),
    }),
    readTotal(store, grid, where),
  ])
  const waves = wavesFrom(tracks, first)
  const start = waves[0] ? spanOf(waves[0]).first * grid.stepMs : 0
  const story = isSome(waves)
    ? await tellStory(store.reads, waves, {
        links:
          waves[0].length > 1
            ? await linksIn(store, config, {
                from: start,
                to: start + SAMPLE_MS + Math.min(grid.stepMs, 5 * MINUTE_MS),
              })
            : [],
        operation: filter.operation,
      })
    : undefined
  return {
    from: toRfc3339(first * grid.stepMs),
    to: toRfc3339(grid.end * grid.stepMs),
    impact: { ...impactOf(total, first, grid.end), origin: story?.origin ?? null, chain: story?.chain ?? [] },
    events: story?.events ?? [],
    sequences: story?.sequences ?? [],
    chart: chartOf(total, first, grid.end),
  }
}

/** Undefined if no figures are left for the incident's time. Its impact covers the edges that suffered. */
export async function analyseIncident(
  store: Store,
  id: string,
  alerts: readonly AlertRecord[],
  config: Config,
  now: number,
  knownFindings?: IncidentFinding[],
): Promise<Analysis | undefined> {
  const alerted = Math.min(...alerts.map(({ startsAt }) => startsAt))
  const ended = Math.max(...alerts.map(({ endsAt }) => endsAt ?? now))
  const grid = await gridFor(store, alerted - 2 * BEFORE_MS, Math.min(now, ended + CHART_MARGIN_MS))
  const links = await linksDuring(store, config, alerts)
  const near = await readTimeSeries(store, store.reads, {
    grid,
    columns: HOP_FIGURES,
    by: 'edge',
    where: nearby(alerts, links),
    only: mostTroubled(MAX_INCIDENT_HOPS, alerts),
  })
  const wave = incidentWave(relatedTracks(near, alerts, links), alerts)
  if (!isSome(wave)) return undefined

  const places = wave.map(({ track }) => track.series)
  const [story, total] = await Promise.all([
    tellStory(store.reads, [wave], { links, recovered: recoveryTest(alerts) }),
    readTotal(store, grid, edgeCondition(places)),
  ])
  const { first, ...span } = spanOf(wave)
  const end = story.recoveredAt === null ? Math.ceil(ended / grid.stepMs) : span.end
  const range = { from: first * grid.stepMs, to: end * grid.stepMs }
  const findings =
    knownFindings ?? (await review(store, { ...range, series: places.map(filterOf) }, config.findings.mute)).findings
  const margin = Math.ceil(CHART_MARGIN_MS / grid.stepMs)
  return {
    id,
    onset: Math.min(story.onset, alerted),
    recoveredAt: story.recoveredAt,
    impact: { ...impactOf(total, first, end), origin: story.origin, chain: story.chain },
    events: story.events,
    sequences: story.sequences,
    chart: chartOf(total, first - margin, Math.min(grid.end, end + margin)),
    findings: findings.slice(0, 10).map((finding) => incidentFindingSchema.parse(finding)),
  }
}

async function linksIn(store: Store, { dependencies }: Config, range: Range): Promise<Link[]> {
  return readLinks(store.reads, range, await readTargets(store, { range, dependencies }))
}

/** Sampled around the first alert and, if that is much later, the last. */
async function linksDuring(store: Store, config: Config, alerts: readonly AlertRecord[]): Promise<Link[]> {
  const starts = alerts.map(({ startsAt }) => startsAt)
  const [first, last] = [Math.min(...starts), Math.max(...starts)]
  const times = last - first > SAMPLE_MS / 2 ? [first, last] : [first]
  return (
    await Promise.all(
      times.map((time) => linksIn(store, config, { from: time - SAMPLE_MS / 2, to: time + SAMPLE_MS / 2 })),
    )
  ).flat()
}

/** More than `relatedTracks` keeps, but cheap to say in SQL. */
function nearby(alerts: readonly Series[], links: readonly Link[]): Sql {
  const names = distinct(alerts.flatMap(({ service, dependency }) => [service, dependency]))
  const called = distinct(alerts.map(({ dependency }) => dependency))
  return sql`environment = ${alerts[0]?.environment ?? ''} AND (dependency IN ${names} OR service IN ${called}
    OR ${edgeCondition(links.flatMap((link) => ('inner' in link ? [link.outer, link.inner] : [link.outer])))})`
}

/** The edges that share a dependency with an alert, or lie above or beneath one. */
export function relatedTracks(
  tracks: readonly TimeSeries[],
  alerts: readonly Series[],
  links: readonly Link[],
): TimeSeries[] {
  const graph = new CallGraph(
    links,
    tracks.map(({ series: place }) => place),
  )
  const alerting = new Map(alerts.map((alert) => [edgeKey(alert), alert]))
  const dependencies = new Set(alerts.map(dependencyKey))
  const beneath = new Set([...alerting.values()].flatMap((alert) => [...graph.beneath(alert)]))
  return tracks.filter(
    ({ key, series: place }) =>
      dependencies.has(dependencyKey(place)) ||
      beneath.has(key) ||
      [...graph.beneath(place)].some((edge) => alerting.has(edge)),
  )
}

/** The alerts have the last word on their own edges. A low quota can outlast the failures, so it has none. */
function recoveryTest(alerts: readonly AlertRecord[]): (episode: Episode) => boolean {
  const telling = alerts.filter(({ signal }) => signal !== 'quota_low')
  if (telling.some((alert) => isFiring(alert) && alert.clearSince === null)) return () => false
  const unseen = new Set(telling.filter(({ resolution }) => resolution !== 'recovered').map(edgeKey))
  const seen = new Set(telling.map(edgeKey).filter((key) => !unseen.has(key)))
  return (episode) => seen.has(episode.track.key) || hasRecovered(episode)
}
