import type { OperationSeries } from '../../../model/series.ts'
import type { Database } from '../../../store/database.ts'
import { SERIES_HASH } from '../../../store/read/calls.ts'
import { SERIES_COLUMNS } from '../../../store/series.ts'
import { type Sql, sql } from '../../../store/sql.ts'

/** An ID that ties a call which used up its retries to a call of a partner series, which may have repeated it. */
export interface Lead extends OperationSeries {
  partner: [environment: string, service: string, dependency: string, operation: string]
  /** A hash of the two series. */
  pair: number
  /** Whether the review's filters match either. */
  isAsked: boolean
  /** A parent is the sequence ID of the call around it. A request is a correlation or trace ID. */
  kind: 'parent' | 'request'
  id: string
  /** How many leads the pair has in all. */
  total: number
}

export interface LeadQuery {
  /** The single attempts of all services. */
  attempts: Sql
  /** A condition on them. */
  isAsked: Sql
  limit: number
  /** Only for these pairs. */
  pairs?: readonly number[]
}

const USED_UP = sql`attempt > 1 AND outcome IN ('gave_up', 'failure')`
const MAY_BE_REPEATED = sql`attempt = 2 OR (outcome IN ('gave_up', 'failure') AND parent_sequence_id != '')`
const REQUEST_IDS = sql`('request', own_correlation_id), ('request', lower(hex(trace_id)))`

/** Up to `limit` leads for each pair of series, chosen by a hash of the ID. So a busy caller hides no quiet one. */
export function readLeads(db: Database, { attempts, isAsked, limit, pairs }: LeadQuery): Promise<Lead[]> {
  const candidates = sql`
    SELECT ${SERIES_COLUMNS}, ${SERIES_HASH} AS own_hash, ${isAsked} AS own_asked, span_id, candidate, rank,
      cityHash64(environment, candidate.1, candidate.2) AS id_hash
    FROM ${attempts}
    ARRAY JOIN [${REQUEST_IDS}, ('parent', parent_sequence_id)] AS candidate, [1, 2, 3] AS rank
    WHERE ${USED_UP} AND candidate.2 != ''`
  const partners = sql`
    SELECT cityHash64(environment, mention.1, mention.2) AS id_hash, ${SERIES_HASH} AS partner_hash,
      any((${SERIES_COLUMNS})) AS partner_series, max(${isAsked}) AS partner_asked
    FROM ${attempts}
    ARRAY JOIN [${REQUEST_IDS}, ('parent', sequence_id)] AS mention
    WHERE (${MAY_BE_REPEATED}) AND (attempt = 2 OR mention.1 = 'parent') AND id_hash IN (SELECT id_hash FROM (${candidates}))
    GROUP BY id_hash, partner_hash`
  return db.query(sql`
    SELECT ${SERIES_COLUMNS}, any(named) AS partner, pair, toBool(max(asked)) AS isAsked, lead.1 AS kind, lead.2 AS id,
      count() OVER (PARTITION BY pair) AS total
    FROM (
      SELECT ${SERIES_COLUMNS}, bitShiftRight(cityHash64(own_hash, partner_hash), 12) AS pair,
        any(partner_series) AS named, max(own_asked OR partner_asked) AS asked, argMin(candidate, rank) AS lead
      FROM (${candidates}) AS candidates JOIN (${partners}) AS partners USING id_hash
      WHERE (candidate.1 = 'parent' OR partner_series.2 != service) AND ${pairs ? sql`pair IN ${pairs}` : sql`1`}
      GROUP BY ${SERIES_COLUMNS}, pair, span_id
    )
    GROUP BY ${SERIES_COLUMNS}, pair, kind, id
    ORDER BY cityHash64(id) LIMIT ${limit} BY pair`)
}
