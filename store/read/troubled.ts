import type { Range } from '../../model/range.ts'
import { edgeOf, type Series, type SeriesFilter } from '../../model/series.ts'
import { ceilTo, floorTo } from '../../model/time.ts'
import type { Store } from '../index.ts'
import { EDGE_COLUMNS, seriesCondition } from '../series.ts'
import { raw, type Sql, sql } from '../sql.ts'
import { rollupRows } from './rollup-rows.ts'

export interface TroubleQuery {
  range: Range
  /** How far before the range an edge's usual share of failures is also learnt from. */
  historyMs: number
  stepMs: number
  /** Which of its steps, from the best up, counts as usual. */
  usualQuantile: number
  filter: SeriesFilter
  /** A higher share of errors is never usual. */
  worstNormal: number
  limit: number
}

export interface TroubledEdge {
  edge: Series
  /** By how many standard deviations its failures stood above their usual share, in its worst step. */
  score: number
}

/** The edges that had a failure in the range, the most unusual first. One pass, which returns a row for each. */
export async function readTroubledEdges(store: Store, query: TroubleQuery): Promise<TroubledEdge[]> {
  const { range, historyMs, stepMs, usualQuantile, filter, worstNormal, limit } = query
  const read = { from: floorTo(Math.max(0, range.from - historyMs), stepMs), to: ceilTo(range.to, stepMs) }
  const within = sql`slot >= ${Math.floor(range.from / stepMs)}`
  const parts = (name: Sql, ceiling: number): Sql => sql`
    least(quantileExactLow(${usualQuantile})(${name} / total), ${ceiling}) AS usual_${name},
    groupArrayIf((${name}, total), ${within} AND ${name} > 0) AS steps_${name}`
  const score = (name: Sql): Sql => sql`
    arrayMax(step -> (step.1 - usual_${name} * step.2) / sqrt(usual_${name} * (1 - usual_${name}) * step.2 + 1), steps_${name})`
  const [failing, refused] = [raw('failing'), raw('refused')]
  const rows = await store.reads.query<Series & { score: number }>(sql`
    SELECT ${EDGE_COLUMNS}, greatest(${score(failing)}, ${score(refused)}) AS score
    FROM (
      SELECT ${EDGE_COLUMNS}, ${parts(failing, worstNormal)}, ${parts(refused, 1)}
      FROM (
        SELECT ${EDGE_COLUMNS}, intDiv(toUInt32(bucket), ${stepMs / 1000}) AS slot,
          sum(attempts) AS total, sum(errors) AS failing, sum(class_permanent) AS refused
        FROM ${rollupRows(await store.coverage(), { range: read, stepMs, operations: false, where: seriesCondition(filter) })}
        GROUP BY ${EDGE_COLUMNS}, slot HAVING total > 0)
      GROUP BY ${EDGE_COLUMNS} HAVING notEmpty(steps_failing) OR notEmpty(steps_refused))
    ORDER BY score DESC, ${EDGE_COLUMNS} LIMIT ${limit}`)
  return rows.map((row) => ({ edge: edgeOf(row), score: row.score }))
}
