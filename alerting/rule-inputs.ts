import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { distinct } from '../model/lists.ts'
import type { Range } from '../model/range.ts'
import type { Series } from '../model/series.ts'
import { MINUTE_MS } from '../model/time.ts'
import { type Column, type Grid, gridOf, type TimeSeries } from '../model/time-series.ts'
import type { Store } from '../store/index.ts'
import { seriesPatternSql } from '../store/patterns.ts'
import {
  columnSql,
  readSightings,
  readTimeSeries,
  type Selection,
  type Sighting,
  type TimeSeriesQuery,
} from '../store/read/time-series.ts'
import { edgeCondition } from '../store/series.ts'
import { and, or, type Sql, sql } from '../store/sql.ts'
import { NORMAL_COUNTS, normalRange } from './normal.ts'
import type { Rule } from './rules.ts'
import { signalOf } from './signals/index.ts'
import { STRETCH_MS } from './signals/signal.ts'

const ALWAYS_READ: Column[] = ['attempts', 'errors', 'retries', 'inferred']

type Query = Omit<TimeSeriesQuery, 'by' | 'where'> & { where?: Sql | undefined }

/** The time series that these rules apply to: by edge, by operation, or both. */
export async function readForRules(
  store: Store,
  rules: readonly Rule[],
  queryOf: (rules: Rule[]) => Query,
): Promise<TimeSeries[]> {
  const reads = (['edge', 'operation'] as const).map((by) => {
    const own = rules.filter((rule) => rule.perOperation === (by === 'operation'))
    if (own.length === 0) return []
    const { where = sql`1`, ...query } = queryOf(own)
    const applies = or(own.map((rule) => seriesPatternSql(rule.filter)))
    return readTimeSeries(store, store.reads, { ...query, by, where: and([where, applies]) })
  })
  return (await Promise.all(reads)).flat()
}

/** How long before its end a window of these rules can start. */
export function reachOf(rules: readonly Rule[]): number {
  return Math.max(0, ...rules.map((rule) => Math.max(rule.windowMs, rule.ignoreNoise ? STRETCH_MS : 0)))
}

export function columnsOf(rules: readonly Rule[]): Column[] {
  return distinct([...ALWAYS_READ, ...rules.flatMap(({ signal }) => signalOf(signal).columns)])
}

interface WindowOptions {
  /** Read only the series that could raise an alert, and those of these open ones. */
  open?: readonly Series[]
  where?: Sql
  /** Whether the newest attempts may still be under way, so that it matters how long attempts take. */
  live?: boolean
}

/** What the rules need in order to judge every window that ends in the range. */
export function readWindows(
  store: Store,
  rules: readonly Rule[],
  { from, to }: Range,
  { open, where, live }: WindowOptions = {},
): Promise<TimeSeries[]> {
  return readForRules(store, rules, (own) => ({
    grid: gridOf(from - reachOf(own), to, BUCKET_MS),
    columns: [...columnsOf(own), ...(live ? (['longestMs'] as const) : [])],
    where,
    ...(open && { only: couldAlert(own, open) }),
  }))
}

/** The minutes that make the normals of those windows, for these series or for all. */
export async function readNormalMinutes(
  store: Store,
  rules: readonly Rule[],
  { from, to }: Range,
  series?: readonly Series[],
): Promise<TimeSeries[]> {
  if (series?.length === 0) return []
  const grid = gridOf(normalRange(from - reachOf(rules)).from, normalRange(to).to, MINUTE_MS)
  return readForRules(store, rules, () => ({ grid, columns: NORMAL_COUNTS, where: series && edgeCondition(series) }))
}

/** The series, and the slots of the grid, in which a bucket shows that the rule might be breached. */
export function readSuspects(store: Store, rule: Rule, grid: Grid): Promise<Sighting[]> {
  const query = { grid, by: rule.perOperation ? 'operation' : 'edge', where: seriesPatternSql(rule.filter) } as const
  return readSightings(store, query, couldAlert([rule], []).score)
}

/** The series that are nearest to the rule's threshold over the grid as a whole, or furthest past it. */
export async function readNearest(store: Store, rule: Rule, grid: Grid, limit: number): Promise<Series[]> {
  const sign = signalOf(rule.signal).sign(rule.threshold)
  const share =
    'quotaBelow' in sign
      ? sql`1 - least(${columnSql('quotaLevel')}, 1)`
      : sql`${columnSql(sign.count)} / greatest(${columnSql('attempts')}, 1)`
  // The last term keeps a flawless series in.
  const only = { score: sql`pow(${share}, 2) + 1e-12`, additive: true, always: [], limit }
  return (await readForRules(store, [rule], () => ({ grid, columns: ['attempts'], only }))).map(({ series }) => series)
}

/** A window can only be past a threshold if one of its buckets is, so most series need not be read at all. */
function couldAlert(rules: readonly Rule[], open: readonly Series[]): Selection {
  const signs = rules.map(({ signal, threshold }) => {
    const sign = signalOf(signal).sign(threshold)
    if ('quotaBelow' in sign) return sql`${columnSql('quotaLevel')} < ${sign.quotaBelow}`
    return sql`${columnSql(sign.count)} / ${columnSql('attempts')} > ${sign.shareAbove}`
  })
  const once = new Map(signs.map((sign) => [sign.text, sign]))
  return { score: or([...once.values()]), additive: false, always: open }
}
