import type { ErrorClass } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import type { AttemptFilter } from '../../model/series.ts'
import { toRfc3339 } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { callAttemptsIn } from '../../store/read/attempts.ts'
import { ERROR_PATTERN } from '../../store/read/error-text.ts'
import { attemptCondition } from '../../store/series.ts'
import { sql } from '../../store/sql.ts'
import type { Breakdown } from './schema.ts'

const TOP_ERRORS = 10
const TEXTS_AT_ONCE = 4096
const KEY = sql`cityHash64(error_class, error_type, status_code, ${ERROR_PATTERN})`

interface ErrorGroup {
  key: string
  count: number
  last_us: number
  varies: number
}

interface Example {
  key: string
  error_class: ErrorClass
  error_type: string
  status_code: number
  error_message: string
  pattern: string
  correlation_id: string
  sequence_id: string
  folded: number
}

/** Errors by their class, type, status and masked text, commonest first. Only the latest of each is read whole. */
export async function readTopErrors(
  store: Store,
  range: Range,
  filter: AttemptFilter,
): Promise<Breakdown['topErrors']> {
  const where = sql`${attemptCondition(filter)} AND outcome != 'success'`
  const groups = await store.reads.query<ErrorGroup>(sql`
    SELECT toString(hash) AS key, count, last_us, varies FROM (
      SELECT ${KEY} AS hash, sum(weight) AS count, toUnixTimestamp64Micro(argMax(start_time, (folded = 0, start_time))) AS last_us,
        minIf(cityHash64(error_message), folded = 0) != maxIf(cityHash64(error_message), folded = 0) AS varies
      FROM ${await callAttemptsIn(store, { ranges: [range], where })}
      GROUP BY hash ORDER BY count DESC, last_us DESC LIMIT ${TOP_ERRORS})
    SETTINGS max_block_size = ${TEXTS_AT_ONCE}`)
  const ranges = groups.map(({ last_us }) => ({ from: last_us / 1000, to: (last_us + 1) / 1000 }))
  const examples = await store.reads.query<Example>(sql`
    SELECT toString(${KEY}) AS key, error_class, error_type, status_code, error_message, ${ERROR_PATTERN} AS pattern,
      correlation_id, sequence_id, folded
    FROM ${await callAttemptsIn(store, { ranges, where })} ORDER BY folded = 0 DESC, start_time DESC LIMIT 1 BY key`)

  return groups.flatMap(({ key, count, last_us, varies }) => {
    const latest = examples.find((example) => example.key === key)
    if (!latest) return []
    return {
      errorClass: latest.error_class,
      errorType: latest.error_type || null,
      statusCode: latest.status_code || null,
      count,
      lastSeen: toRfc3339(last_us / 1000),
      pattern: (varies ? latest.pattern : latest.error_message) || null,
      message: latest.error_message || null,
      correlationId: latest.folded ? null : latest.correlation_id,
      sequenceId: latest.folded ? null : latest.sequence_id,
    }
  })
}
