import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { InvalidInputError } from '../../model/errors.ts'
import { amplification, retryRate, type SortKey, unfinished } from '../../model/figures.ts'
import { resolveFilter } from '../../model/params.ts'
import { type Range, rangeView, resolveRange } from '../../model/range.ts'
import { GROUP_KEYS, type GroupKey, SERIES_KEYS, type Series } from '../../model/series.ts'
import type { Team } from '../../model/teams.ts'
import { ceilTo, DAY_MS, MINUTE_MS, parseDuration, stringifyDuration, toRfc3339 } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import type { FiguresRow } from '../../store/read/figures-row.ts'
import type { Ranking } from '../../store/read/ranking.ts'
import type { Rates, RatesQuery, RatesRow } from './schema.ts'

const MAX_STEPS = 11_000
const MAX_STEP_MS = 366 * DAY_MS
const AUTO_POINTS = 360
const AUTO_STEPS = ['10s', '30s', '1m', '2m', '5m', '10m', '30m', '1h', '3h', '6h', '12h', '1d', '7d'].map(
  (step) => parseDuration(step) as number,
)

/** `firing` has the series that `sort=firing` puts first: a list for each severity. */
export async function readRates(
  store: Store,
  query: RatesQuery,
  teams: readonly Team[],
  firing?: Series[][],
): Promise<Rates> {
  const range = resolveRange(query)
  const groupBy = parseGroupBy(query.groupBy)
  const { stepMs, rows, total, ...used } = await store.figures({
    ...range,
    stepMs: query.step ? parseStep(query.step, range) : undefined,
    filter: resolveFilter(query, teams),
    groupBy,
    teams,
    percentiles: query.percentiles ?? true,
    ranking: { ...parseRanking(query, groupBy), first: firing },
  })
  return { ...rangeView(used), stepMs, rows: rows.map(toRatesRow), total }
}

function parseRanking({ sort, search, limit, offset }: RatesQuery, groupBy: GroupKey[]): Ranking {
  if (search && groupBy.length === 0)
    throw new InvalidInputError('search looks at the names of groups, so it needs groupBy.', 'search')
  if (sort === 'firing' && !SERIES_KEYS.every((key) => groupBy.includes(key)))
    throw new InvalidInputError(`sort=firing needs groupBy=${SERIES_KEYS.join(',')}.`, 'sort')
  const page = { search, limit, offset }
  if (sort === undefined) return page
  if (sort === 'worst' || sort === 'firing') return { ...page, sort: { key: 'trouble', descending: true } }
  return { ...page, sort: { key: sort.replace(/^-/, '') as SortKey, descending: sort.startsWith('-') } }
}

/** In place, since copies of 18,000 rows take longer than their query. */
function toRatesRow(row: FiguresRow): RatesRow {
  return Object.assign(row, {
    time: row.time === undefined ? undefined : toRfc3339(row.time),
    retryRate: retryRate(row),
    amplification: amplification(row),
    unfinished: unfinished(row),
  })
}

export function parseGroupBy(text = ''): GroupKey[] {
  const names = new Set(text.split(',').map((name) => name.trim()))
  names.delete('')
  const isKey = (name: string): name is GroupKey => GROUP_KEYS.includes(name as GroupKey)
  const keys = [...names].filter(isKey)
  if (keys.length < names.size)
    throw new InvalidInputError(`groupBy takes a comma-separated list of ${GROUP_KEYS.join(', ')}.`, 'groupBy')
  return keys
}

function parseStep(text: string, { from, to }: Range): number {
  if (text === 'auto') return AUTO_STEPS.find((step) => (to - from) / step <= AUTO_POINTS) ?? Math.max(...AUTO_STEPS)
  const step = parseDuration(/^\d+$/.test(text) ? `${text}s` : text)
  if (!step || step > MAX_STEP_MS)
    throw new InvalidInputError('step must be a duration such as 10s, 5m or 1h, up to a year, or auto.', 'step')
  if ((to - from) / Math.max(step, BUCKET_MS) > MAX_STEPS) {
    const least = stringifyDuration(ceilTo((to - from) / MAX_STEPS, MINUTE_MS))
    throw new InvalidInputError(
      `A range may have ${MAX_STEPS} steps; use a step of ${least} or more, or a shorter range.`,
      'step',
    )
  }
  return step
}
