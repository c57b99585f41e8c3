import { groupBy } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { MINUTE_MS, toRfc3339 } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { callAttemptsIn } from '../../store/read/attempts.ts'
import { ERROR_PARTS, type ErrorParts, errorLine } from '../../store/read/errors.ts'
import { microsecond, or, sql } from '../../store/sql.ts'
import { type Scope, scopeCondition } from './figures.ts'
import type { ExampleSequence } from './schema.ts'

const MAX_EXAMPLES = 10
/** Examples come from this long after something began, however long it went on. */
export const EXAMPLES_MS = MINUTE_MS

interface Candidate {
  us: number
  span: string
  outcome: string
  stop_reason: string
}

type ExampleRow = Omit<ExampleSequence, 'startTime' | 'error'> & { ms: number; parts: ErrorParts }

/** The longest sequences of each way of ending, taken from as many edges as there is room for. */
export async function readExamples(store: Store, scope: Scope, ranges: readonly Range[]): Promise<ExampleSequence[]> {
  const where = sql`${scopeCondition(scope)} AND folded = 0 AND outcome != 'retry' AND (outcome != 'success' OR attempt > 1)`
  // Texts are read only for the chosen few: a storm's would not fit in memory.
  const candidates = await store.reads.query<Candidate>(sql`
    WITH min((error_class = 'permanent', -attempt, toUnixTimestamp64Micro(start_time), span_id)) AS best
    SELECT outcome, stop_reason, best.3 AS us, hex(best.4) AS span
    FROM ${await callAttemptsIn(store, { ranges, where })}
    GROUP BY environment, service, dependency, outcome, stop_reason ORDER BY best LIMIT 200`)
  const chosen = [...groupBy(candidates, (row) => row.outcome + row.stop_reason).values()]
    .flatMap((group) => group.map((row, turn) => ({ ...row, turn })))
    .sort((a, b) => a.turn - b.turn)
    .slice(0, MAX_EXAMPLES)
  if (chosen.length === 0) return []

  const isChosen = chosen.map(({ us, span }) => sql`(start_time = ${microsecond(us)} AND span_id = unhex(${span}))`)
  const rows = await store.reads.query<ExampleRow>(sql`
    SELECT sequence_id AS id, correlation_id AS correlationId, lower(hex(trace_id)) AS traceId,
      environment, service, dependency, operation, toUnixTimestamp64Milli(start_time) AS ms, outcome,
      stop_reason AS stopReason, attempt AS attemptCount, ${ERROR_PARTS} AS parts
    FROM ${await callAttemptsIn(store, { ranges, where: sql`${or(isChosen)} AND ${where}` })}
    ORDER BY indexOf(${isChosen}, 1)`)
  return rows.map(({ ms, parts, ...row }) => ({
    ...row,
    startTime: toRfc3339(ms),
    stopReason: row.stopReason || null,
    error: row.outcome === 'success' ? null : errorLine(parts),
  }))
}
