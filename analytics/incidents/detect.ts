import type { Range } from '../../model/range.ts'
import { edgeKey, edgeOf, type Series, type SeriesFilter } from '../../model/series.ts'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Column } from '../../model/time-series.ts'
import type { Store } from '../../store/index.ts'
import { readTroubledEdges } from '../../store/read/troubled.ts'
import { type Disturbance, findDisturbances, overlaps, rangeOf } from './disturbances.ts'
import { readEdgeCounts, stepFor } from './figures.ts'
import { type EdgeFigures, FOLLOWING_MS, HISTORY_MS, RECENT_MS, WORST_NORMAL } from './normal.ts'

const COLUMNS: Column[] = ['attempts', 'retries', 'errors', 'class:permanent']
/** Disturbances are found minute by minute, whatever the range, unless it is longer than this. */
const LONGEST_BY_MINUTE_MS = 40 * DAY_MS
/** Up to this length a range is searched for troubled edges minute by minute too, which shows shorter trouble. */
const SHORT_MS = 3 * HOUR_MS
/** Edges times steps. */
const MAX_CELLS = 400_000
const MAX_EDGES = 1000
/** Scores that steady traffic gives in some minute of any hour, and that it hardly ever gives. */
const COMMON_SCORE = 2
const CLEAR_SCORE = 7
/** How far beyond the range a long disturbance is followed, for its true start, peak and end. */
const FOLLOW_MS = DAY_MS

export interface Detection {
  figures: EdgeFigures[]
  /** Those in the range, and around it. */
  disturbances: Disturbance[]
  /** Whether edges that were clearly troubled had to be left out. */
  truncated: boolean
}

export interface DetectionQuery {
  range: Range
  filter: SeriesFilter
  /** These are read whatever their figures. */
  always?: readonly Series[]
  now: number
}

/** Reads the troubled edges, with enough time around the range that the range has no bearing on what is found. */
export async function detect(store: Store, query: DetectionQuery): Promise<Detection> {
  const { range, filter, now } = query
  const around = (beforeMs: number, afterMs: number): Range => ({
    from: Math.max(0, range.from - beforeMs),
    // A sender's clock may be a little ahead.
    to: Math.max(range.to, Math.min(range.to + afterMs, now + MINUTE_MS)),
  })
  const near = around(2 * RECENT_MS, 2 * FOLLOWING_MS)
  const stepMs = near.to - near.from <= LONGEST_BY_MINUTE_MS ? MINUTE_MS : stepFor(near, HOUR_MS, 10_000)
  const limit = Math.min(Math.max(Math.floor((MAX_CELLS * stepMs) / (near.to - near.from)), 10), MAX_EDGES)
  const { edges, truncated } = await chooseEdges(store, query, limit)

  const read = async (some: readonly Series[], over: Range): Promise<Omit<Detection, 'truncated'>> => {
    const figures = await readFigures(store, { edges: some, filter, range: over, stepMs })
    return { figures, disturbances: figures.flatMap((edge) => findDisturbances(edge)) }
  }
  const found = await read(edges, near)
  const inRange = found.disturbances.map(rangeOf).filter((one) => overlaps(one, range))
  // An outage that began long before may look normal from close by, and show only hour by hour.
  const longstanding = found.figures
    .flatMap(({ hourly }) => (hourly ? findDisturbances({ counts: hourly, hourly }) : []))
    .filter((one) => rangeOf(one).from < near.from + RECENT_MS && rangeOf(one).to > range.from - RECENT_MS)
  const early = longstanding.length > 0 || inRange.some(({ from }) => from < range.from - RECENT_MS)
  const late = near.to < now && inRange.some(({ to }) => to > range.to + FOLLOWING_MS)
  if (!early && !late) return { ...found, truncated }

  // Only the disturbed edges are worth a longer look.
  const kept = new Set([...found.disturbances, ...longstanding].map(({ counts }) => counts.key))
  for (const series of query.always ?? []) kept.add(edgeKey(series))
  const disturbed = edges.filter((edge) => kept.has(edgeKey(edge)))
  const far = around(early ? FOLLOW_MS : 2 * RECENT_MS, late ? FOLLOW_MS : 2 * FOLLOWING_MS)
  return { ...(await read(disturbed, far)), truncated }
}

async function chooseEdges(
  store: Store,
  { range, filter, always = [] }: DetectionQuery,
  limit: number,
): Promise<{ edges: Series[]; truncated: boolean }> {
  // An outage that the range cuts may have touched other edges just outside it.
  const wider = { from: Math.max(0, range.from - RECENT_MS / 4), to: range.to + RECENT_MS / 4 }
  const shared = { range: wider, filter, worstNormal: WORST_NORMAL, limit: limit + 1 }
  const isShort = range.to - range.from <= SHORT_MS
  const [byHour, byMinute] = await Promise.all([
    readTroubledEdges(store, {
      ...shared,
      historyMs: HISTORY_MS,
      usualQuantile: 0.1,
      stepMs: stepFor(wider, HOUR_MS, 1000),
    }),
    isShort
      ? readTroubledEdges(store, { ...shared, historyMs: RECENT_MS / 2, usualQuantile: 1 / 3, stepMs: MINUTE_MS })
      : [],
  ])
  // Hours can hide a brief rise, so on their word alone an edge is passed over only if there are too many.
  const least = isShort || byHour.length > limit ? COMMON_SCORE : -Infinity
  const ranked = [...byHour, ...byMinute].filter(({ score }) => score >= least).sort((a, b) => b.score - a.score)
  const chosen = new Map(always.slice(0, MAX_EDGES).map((series) => [edgeKey(series), edgeOf(series)]))
  const room = Math.max(limit, chosen.size + limit / 10)
  for (const { edge } of ranked) if (chosen.size < room) chosen.set(edgeKey(edge), edge)
  return {
    edges: [...chosen.values()],
    truncated: ranked.some(({ edge, score }) => score >= CLEAR_SCORE && !chosen.has(edgeKey(edge))),
  }
}

async function readFigures(
  store: Store,
  query: { edges: readonly Series[]; filter: SeriesFilter; range: Range; stepMs: number },
): Promise<EdgeFigures[]> {
  const history = { from: query.range.from - HISTORY_MS - HOUR_MS, to: query.range.to }
  const [steps, hours] = await Promise.all([
    readEdgeCounts(store, { ...query, columns: COLUMNS }),
    query.stepMs > HOUR_MS
      ? []
      : readEdgeCounts(store, { ...query, range: history, stepMs: HOUR_MS, columns: COLUMNS }),
  ])
  const hourly = new Map(hours.map((counts) => [counts.key, counts]))
  return steps.map((counts) => ({ counts, hourly: hourly.get(counts.key) }))
}
