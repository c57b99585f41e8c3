import { groupBy, sumOf } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { edgeKey, type OperationSeries, type Series, seriesKey } from '../../model/series.ts'
import { clip, errorText } from '../../model/words.ts'
import type { Database } from '../database.ts'
import { edgeCondition, SERIES_COLUMNS } from '../series.ts'
import { type Sql, sql, startsWithin } from '../sql.ts'
import { ERROR_PATTERN } from './error-text.ts'

/** An attempt's error, in one column. */
export const ERROR_PARTS = sql`(status_code, toString(error_type), error_message)`
export type ErrorParts = [statusCode: number, errorType: string, errorMessage: string]

export function errorLine([statusCode, errorType, errorMessage]: ErrorParts): string | null {
  return clip(errorText({ statusCode, errorType, errorMessage }).replace(/\s+/g, ' '), 300) || null
}

/** One error of one series. Texts that differ only in numbers and IDs are one error. */
export interface ErrorRow extends OperationSeries {
  permanent: number
  /** Attempts. It is an estimate for a series with more than `TEXTS_PER_SERIES` failures. */
  count: number
  pattern: string
  /** The latest attempt's. */
  parts: ErrorParts
}

/** Masking texts is the costly step, and this many rank a series' errors well enough. */
const TEXTS_PER_SERIES = 500
const ERRORS_PER_SERIES = 20
const SERIES_HASH = sql`cityHash64(${SERIES_COLUMNS})`

/**
 * The commonest errors in the range, by the key of each series. Aborts are left out. A busy series is sampled by a
 * hash of its spans' IDs, so the answer for one series never depends on another's traffic.
 */
export async function commonErrors(
  db: Database,
  seriesList: readonly Series[],
  range: Range,
): Promise<Map<string, ErrorRow[]>> {
  const failed = sql`${startsWithin(range)} AND ${edgeCondition(seriesList)} AND outcome != 'success'`
  const oneIn = await samplingOf(db, failed)
  // FINAL would hold every text of a storm in memory, sampled or not.
  const rows = await db.query<ErrorRow>(sql`
    SELECT ${SERIES_COLUMNS}, error_class = 'permanent' AS permanent, ${ERROR_PATTERN} AS pattern,
      uniqExactIf(span_id, folded = 0) * any(${oneIn}) + sum(folded) AS count,
      argMax(${ERROR_PARTS}, (folded = 0, start_time)) AS parts
    FROM attempts
    PREWHERE ${failed} AND stop_reason != 'aborted' AND (folded > 0 OR cityHash64(span_id) % ${oneIn} = 0)
    GROUP BY ${SERIES_COLUMNS}, permanent, status_code, error_type, pattern
    ORDER BY count DESC LIMIT ${ERRORS_PER_SERIES} BY ${SERIES_COLUMNS}`)
  const byEdge = groupBy(rows, edgeKey)
  return new Map(
    seriesList.flatMap((series) => {
      const own = byEdge.get(edgeKey(series))?.filter((row) => (series.operation ?? row.operation) === row.operation)
      return own?.length ? [[seriesKey(series), own]] : []
    }),
  )
}

/** An expression for how many failures of a row's series each one that is read stands for. */
async function samplingOf(db: Database, failed: Sql): Promise<Sql> {
  const busy = await db.query<{ series: string; failures: number }>(sql`
    SELECT toString(${SERIES_HASH}) AS series, count() AS failures FROM attempts WHERE ${failed} AND folded = 0
    GROUP BY ${SERIES_COLUMNS} HAVING failures > ${TEXTS_PER_SERIES}`)
  if (busy.length === 0) return sql`1`
  const oneIn = busy.map(({ failures }) => Math.ceil(failures / TEXTS_PER_SERIES))
  return sql`transform(${SERIES_HASH}, ${busy.map(({ series }) => BigInt(series))}::Array(UInt64), ${oneIn}, 1)`
}

/** The error that most attempts met, of the kind asked for where there is one. */
export function leadingError(rows: readonly ErrorRow[], permanent: boolean): string | null {
  const named = rows.filter((row) => errorLine(row.parts) !== null)
  const ofKind = named.filter((row) => Boolean(row.permanent) === permanent)
  const errors = groupBy(
    ofKind.length > 0 ? ofKind : named,
    ({ parts, pattern }) => `${parts[0]} ${parts[1]} ${pattern}`,
  )
  const total = (group: ErrorRow[]): number => sumOf(group, (row) => row.count)
  const [commonest] = [...errors.values()].sort((a, b) => total(b) - total(a))
  return commonest?.[0] ? errorLine(commonest[0].parts) : null
}
