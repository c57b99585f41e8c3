import type { OperationSeries } from '../../../model/series.ts'
import type { Database } from '../../../store/database.ts'
import { SERIES_HASH } from '../../../store/read/calls.ts'
import { SERIES_COLUMNS } from '../../../store/series.ts'
import { type Sql, sql } from '../../../store/sql.ts'

/** An ID that ties a call which used up its retries to another call that may have repeated it. */
export interface Lead extends OperationSeries {
  hash: number
  /** A parent is the sequence ID of the call around it. A request is a correlation or trace ID. */
  kind: 'parent' | 'request'
  id: string
  /** How many leads the series has in all. */
  total: number
}

const USED_UP = sql`attempt > 1 AND outcome IN ('gave_up', 'failure')`
const MAY_BE_REPEATED = sql`attempt = 2 OR (outcome IN ('gave_up', 'failure') AND parent_sequence_id != '')`

/**
 * Up to `limit` leads for each series, chosen by a hash of the ID. `attempts` has the single attempts of all services,
 * and `only` names series by their hash.
 */
export function readLeads(db: Database, attempts: Sql, limit: number, only?: readonly number[]): Promise<Lead[]> {
  // An ID is shared if two parties mention it: a parent and its child, or two services that both retried.
  const shared = sql`
    SELECT cityHash64(mention.1, mention.2) AS id_hash
    FROM ${attempts}
    ARRAY JOIN [
      ('parent', if(${USED_UP}, parent_sequence_id, ''), toUInt64(1)),
      ('parent', if(${MAY_BE_REPEATED}, sequence_id, ''), toUInt64(2)),
      ('request', if(attempt = 2, own_correlation_id, ''), cityHash64(service)),
      ('request', if(attempt = 2, lower(hex(trace_id)), ''), cityHash64(service))
    ] AS mention
    WHERE (attempt = 2 OR outcome IN ('gave_up', 'failure')) AND mention.2 != ''
    GROUP BY id_hash HAVING min(mention.3) != max(mention.3)`
  return db.query(sql`
    SELECT ${SERIES_COLUMNS}, ${SERIES_HASH} AS hash, lead.1 AS kind, lead.2 AS id,
      count() OVER (PARTITION BY ${SERIES_COLUMNS}) AS total
    FROM (
      SELECT ${SERIES_COLUMNS}, argMin(candidate, rank) AS lead
      FROM (
        SELECT ${SERIES_COLUMNS}, span_id,
          [('request', own_correlation_id), ('request', lower(hex(trace_id))), ('parent', parent_sequence_id)] AS leads
        FROM ${attempts} WHERE ${USED_UP} AND ${only ? sql`${SERIES_HASH} IN ${only}` : sql`1`}
      )
      ARRAY JOIN leads AS candidate, arrayEnumerate(leads) AS rank
      WHERE cityHash64(candidate.1, candidate.2) IN (${shared})
      GROUP BY ${SERIES_COLUMNS}, span_id
    )
    GROUP BY ${SERIES_COLUMNS}, kind, id
    ORDER BY cityHash64(id) LIMIT ${limit} BY ${SERIES_COLUMNS}`)
}
