import { groupBy } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import type { Series } from '../../model/series.ts'
import { toRfc3339 } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import { startsInAny } from '../../store/read/attempts.ts'
import { ERROR_PARTS, type ErrorParts, errorLine } from '../../store/read/errors.ts'
import { sampleOf } from '../../store/read/sample.ts'
import { edgeCondition, seriesCondition } from '../../store/series.ts'
import { microsecond, or, sql } from '../../store/sql.ts'
import type { ExampleSequence } from './schema.ts'

const MAX_EXAMPLES = 10

interface Candidate {
  us: number
  span: string
  outcome: string
  stop_reason: string
}

type ExampleRow = Omit<ExampleSequence, 'startTime' | 'error'> & { ms: number; parts: ErrorParts }

/** The longest sequences of each way of ending, taken from as many edges as there is room for. */
export async function readExamples(
  db: Database,
  places: readonly Series[],
  ranges: readonly Range[],
  operation: string | undefined,
): Promise<ExampleSequence[]> {
  const sample = await sampleOf(db, ranges)
  const isEnding = sql`${edgeCondition(places.slice(0, 50))} AND ${seriesCondition({ operation })}
    AND folded = 0 AND outcome != 'retry' AND (outcome != 'success' OR attempt > 1)`
  // Texts are read only for the chosen few: sorting a storm with its error messages would run out of memory.
  const candidates = await db.query<Candidate>(sql`
    SELECT toUnixTimestamp64Micro(start_time) AS us, hex(span_id) AS span, outcome, stop_reason
    FROM attempts WHERE ${startsInAny(sample.ranges)} AND ${isEnding}
    ORDER BY error_class = 'permanent', attempt DESC, start_time
    LIMIT 1 BY environment, service, dependency, outcome, stop_reason LIMIT 200`)
  const chosen = [...groupBy(candidates, (row) => row.outcome + row.stop_reason).values()]
    .flatMap((group) => group.map((row, turn) => ({ ...row, turn })))
    .sort((a, b) => a.turn - b.turn)
    .slice(0, MAX_EXAMPLES)
  if (chosen.length === 0) return []

  const isChosen = chosen.map(({ us, span }) => sql`(start_time = ${microsecond(us)} AND span_id = unhex(${span}))`)
  const rows = await db.query<ExampleRow>(sql`
    SELECT sequence_id AS id, correlation_id AS correlationId, lower(hex(trace_id)) AS traceId,
      environment, service, dependency, operation, toUnixTimestamp64Milli(start_time) AS ms, outcome,
      stop_reason AS stopReason, attempt AS attemptCount, ${ERROR_PARTS} AS parts
    FROM attempts WHERE ${or(isChosen)} AND ${isEnding}
    ORDER BY indexOf(${isChosen}, 1) LIMIT 1 BY start_time, span_id`)
  return rows.map(({ ms, parts, ...row }) => ({
    ...row,
    startTime: toRfc3339(ms),
    stopReason: row.stopReason || null,
    error: row.outcome === 'success' ? null : errorLine(parts),
  }))
}
