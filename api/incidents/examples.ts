import type { Database } from '../../store/database.ts'
import { seriesCondition } from '../../store/series.ts'
import { sql } from '../../store/sql.ts'
import { type Range, toRfc3339 } from '../params.ts'
import { groupBy } from '../shared/lists.ts'
import { ERROR_PARTS, type ErrorParts, errorLine } from '../traffic/errors.ts'
import { hopCondition, type Place } from '../traffic/place.ts'
import { sampleOf, startsInAny } from '../traffic/sample.ts'
import type { ExampleSequence } from './schema.ts'

const MAX_EXAMPLES = 10

type ExampleRow = Omit<ExampleSequence, 'startTime' | 'error'> & { ms: number; parts: ErrorParts }

/** The longest sequences of each way of ending, taken from as many hops as there is room for. */
export async function readExamples(
  db: Database,
  places: readonly Place[],
  ranges: readonly Range[],
  operation: string | undefined,
): Promise<ExampleSequence[]> {
  const sample = await sampleOf(db, ranges)
  const rows = await db.query<ExampleRow>(sql`
    SELECT sequence_id AS id, correlation_id AS correlationId, lower(hex(trace_id)) AS traceId,
      environment, service, dependency, operation, toUnixTimestamp64Milli(start_time) AS ms, outcome,
      stop_reason AS stopReason, attempt AS attemptCount, ${ERROR_PARTS} AS parts
    FROM attempts
    WHERE ${startsInAny(sample.ranges)} AND ${hopCondition(places.slice(0, 50))}
      AND folded = 0 AND outcome != 'retry' AND (outcome != 'success' OR attempt > 1)
      AND ${seriesCondition({ operation })}
    ORDER BY error_class = 'permanent', attempt DESC, start_time
    LIMIT 1 BY environment, service, dependency, outcome, stop_reason LIMIT 200`)
  const byEnding = [...groupBy(rows, ({ outcome, stopReason }) => outcome + stopReason).values()]
  const inTurn = byEnding.flatMap((group) => group.map((row, turn) => ({ row, turn }))).sort((a, b) => a.turn - b.turn)
  return inTurn.slice(0, MAX_EXAMPLES).map(({ row: { ms, parts, ...row } }) => ({
    ...row,
    startTime: toRfc3339(ms),
    stopReason: row.stopReason || null,
    error: row.outcome === 'success' ? null : errorLine(parts),
  }))
}
