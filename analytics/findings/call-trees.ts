import { startsInAny } from '../../store/read/attempts.ts'
import { SERIES_COLUMNS } from '../../store/series.ts'
import { type Sql, sql } from '../../store/sql.ts'
import type { Scope, Subject } from './check.ts'

/** One sequence, with those that ran inside its attempts. Times are epoch milliseconds. */
export interface CallNode extends Subject {
  id: string
  parent: string
  correlation: string
  attempts: number
  failed: number
  firstStart: number
  lastStart: number
  children: CallNode[]
}

const PARENTS_PER_SERIES = 200
const MAX_PARENTS = 1000
const MAX_NODES = 20_000

/**
 * The latest trees of nested calls in which an inner call failed. The scope's filters are not applied, since a tree
 * spans services.
 */
export async function readCallTrees(scope: Scope): Promise<CallNode[]> {
  const recorded = sql`${startsInAny(scope.windows)} AND folded = 0`
  const parents = await scope.db.query<{ id: string }>(sql`
    SELECT id FROM (
      SELECT ${SERIES_COLUMNS}, parent_sequence_id AS id, max(start_time) AS latest,
        row_number() OVER (PARTITION BY ${SERIES_COLUMNS} ORDER BY max(start_time) DESC) AS place
      FROM attempts
      WHERE ${recorded} AND parent_sequence_id != '' AND outcome IN ('gave_up', 'failure')
      GROUP BY ${SERIES_COLUMNS}, id
    )
    WHERE place <= ${PARENTS_PER_SERIES} ORDER BY place LIMIT ${MAX_PARENTS}`)
  if (parents.length === 0) return []

  const ids = sql`(SELECT arrayJoin(${[...new Set(parents.map(({ id }) => id))]}))`
  const nodes = await readNodes(scope, sql`${recorded} AND (sequence_id IN ${ids} OR parent_sequence_id IN ${ids})`)
  const byId = new Map(nodes.map((node) => [node.id, node]))
  // Each node has one parent, so a loop of IDs has no root and is never walked.
  return nodes.filter((node) => byId.get(node.parent)?.children.push(node) === undefined)
}

function readNodes(scope: Scope, condition: Sql): Promise<CallNode[]> {
  return scope.db.query<CallNode>(sql`
    SELECT ${SERIES_COLUMNS}, any(library) AS library, sequence_id AS id, any(parent_sequence_id) AS parent,
      any(correlation_id) AS correlation, max(attempt) AS attempts, min(outcome != 'success') AS failed,
      toUnixTimestamp64Milli(min(start_time)) AS firstStart, toUnixTimestamp64Milli(max(start_time)) AS lastStart,
      emptyArrayUInt8() AS children
    FROM attempts
    WHERE ${condition}
    GROUP BY ${SERIES_COLUMNS}, id
    ORDER BY lastStart DESC LIMIT ${MAX_NODES}`)
}
