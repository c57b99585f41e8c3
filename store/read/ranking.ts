import { STOP_REASONS } from '@retrylens/sdk/attributes'
import { BENEFIT_OF_DOUBT, type SortKey } from '../../model/figures.ts'
import { type GroupKey, SERIES_KEYS, type Series } from '../../model/series.ts'
import { shownName } from '../../model/words.ts'
import { and, join, or, raw, type Sql, sql } from '../sql.ts'

/** Which groups to return, and in what order. The SQL here reads the `by_` and `all_` columns of `readFigures`. */
export interface Ranking {
  /** These series come before the rest, list by list. It takes a grouping by all four names. */
  first?: readonly (readonly Series[])[] | undefined
  /** Ties, and all rows without it, are in the order of their time and keys. */
  sort?: { key: SortKey | 'trouble'; descending: boolean } | undefined
  /** Words that must all be in a group's names, whatever their case and accents. */
  search?: string | undefined
  limit?: number | undefined
  offset?: number | undefined
}

const RETRIES = sql`(all_attempts - all_calls)`
const FIGURES: Record<Exclude<SortKey, 'name'> | 'trouble', Sql> = {
  trouble: sql`(all_errors + ${RETRIES}) / (all_attempts + ${BENEFIT_OF_DOUBT})`,
  retryRate: sql`${RETRIES} / all_attempts`,
  errorRate: sql`all_errors / all_attempts`,
  amplification: sql`all_attempts / nullIf(all_calls, 0)`,
  calls: sql`all_calls`,
  recovered: sql`all_recovered`,
  failed: raw(STOP_REASONS.map((reason) => `all_stop_${reason}`).join(' + ')),
  quota: sql`all_quota_level`,
}
const NAME_ORDER: GroupKey[] = ['team', 'service', 'version', 'dependency', 'operation', 'environment']

export const groupColumn = (key: GroupKey): Sql => raw(`by_${key}`)

/** The terms of an ORDER BY. Rows without a value go last in either direction. */
export function orderTerms({ first = [], sort }: Ranking, groupBy: readonly GroupKey[]): Sql[] {
  const leading = first.filter((series) => series.length > 0).map((series) => sql`${isAmong(series)} DESC`)
  if (!sort) return leading
  const direction = raw(sort.descending ? 'DESC' : 'ASC')
  if (sort.key !== 'name') return [...leading, sql`${FIGURES[sort.key]} ${direction} NULLS LAST`]
  const names = NAME_ORDER.filter((key) => groupBy.includes(key))
  // This collation puts op-9 before op-10.
  return [...leading, ...names.map((key) => sql`toString(${groupColumn(key)}) ${direction} COLLATE 'en-u-kn-true'`)]
}

/** A series without an operation stands for all the operations of its edge. */
function isAmong(seriesList: readonly Series[]): Sql {
  const lists = [SERIES_KEYS, SERIES_KEYS.slice(0, -1)].flatMap((keys) => {
    const named = seriesList.filter(({ operation }) => (operation !== null) === keys.includes('operation'))
    const tuples = named.map((series) => sql`(${join(keys.map((key) => sql`${series[key] ?? ''}`))})`)
    return tuples.length === 0 ? [] : sql`(${join(keys.map(groupColumn))}) IN (${join(tuples)})`
  })
  return or(lists)
}

export function searchCondition({ search = '' }: Ranking, groupBy: readonly GroupKey[]): Sql {
  const folded = (text: Sql): Sql => sql`lowerUTF8(replaceRegexpAll(normalizeUTF8NFKD(${text}), ${'\\p{M}'}, ''))`
  const shown = groupBy.map(groupColumn).map((name) => sql`if(${name} = '', ${shownName('')}, toString(${name}))`)
  const names = folded(sql`arrayStringConcat([${join(shown)}], ' ')`)
  // A series may be pasted as it is shown, with an arrow and a dot between its names.
  const words = search.split(/[\s→·\u200e]+/).filter(Boolean)
  return and(words.map((word) => sql`position(${names}, ${folded(sql`${word}`)}) > 0`))
}
