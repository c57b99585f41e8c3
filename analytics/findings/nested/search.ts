import { distinct } from '../../../model/lists.ts'
import { formatCount } from '../../../model/numbers.ts'
import type { Range } from '../../../model/range.ts'
import { type AttemptFilter, seriesKey } from '../../../model/series.ts'
import type { DependencyHosts } from '../../../model/teams.ts'
import type { Store } from '../../../store/index.ts'
import { attemptsIn } from '../../../store/read/attempts.ts'
import { FOLLOW_MS } from '../../../store/read/calls.ts'
import { readTargets } from '../../../store/read/targets.ts'
import { attemptCondition } from '../../../store/series.ts'
import { or, sql } from '../../../store/sql.ts'
import { type Draft, seriesOf } from '../check.ts'
import { nestedRetries } from '../checks/nested-retries.ts'
import type { Gap } from '../schema.ts'
import { type CallNode, intoTrees, readRelatedCalls } from './call-trees.ts'
import { type Lead, readLeads } from './leads.ts'

/** A few leads prove most chains. The rest of a series' leads are followed only if those proved none. */
const FIRST_LEADS = 200
const MAX_LEADS = 5000

export interface NestingQuery {
  range: Range
  filters: readonly AttemptFilter[]
  dependencies: readonly DependencyHosts[]
}

/** A chain spans services, so all those of the filters' environments are searched. */
export async function searchNesting(store: Store, query: NestingQuery): Promise<{ drafts: Draft[]; gaps: Gap[] }> {
  const { range, filters, dependencies } = query
  const inEnvironments = or(
    distinct(filters.map((f) => f.environment)).map((environment) => attemptCondition({ environment })),
  )
  const where = sql`folded = 0 AND ${inEnvironments}`
  const attempts = await attemptsIn(store, { ranges: [range], where })

  const follow = async (leads: Lead[]): Promise<{ drafts: Draft[]; unsettled: Lead[] }> => {
    if (leads.length === 0) return { drafts: [], unsettled: [] }
    const followed = await attemptsIn(store, { ranges: [{ ...range, to: range.to + FOLLOW_MS }], where })
    const calls = await readRelatedCalls(store.reads, followed, or(filters.map(attemptCondition)), leads)
    const trees = intoTrees(calls, await readTargets(store, { range, dependencies, edges: calls }))
    const drafts = nestedRetries(trees)
    const proven = new Set(drafts.flatMap(({ chain = [] }) => chain.map(seriesKey)))
    const relevant = new Set(trees.flatMap((root) => beneathAsked(root, false)).map(seriesKey))
    const unsettled = [...new Map(leads.map((lead) => [seriesKey(lead), lead]))]
      .filter(([key]) => relevant.has(key) && !proven.has(key))
      .map(([, lead]) => lead)
    return { drafts, unsettled }
  }

  const leads = await readLeads(store.reads, attempts, FIRST_LEADS)
  const first = await follow(leads)
  const hashes = first.unsettled.filter(({ total }) => total > FIRST_LEADS).map(({ hash }) => hash)
  const { drafts, unsettled } =
    hashes.length === 0
      ? first
      : await follow([...leads, ...(await readLeads(store.reads, attempts, MAX_LEADS, hashes))])
  return { drafts, gaps: unsettled.filter(({ total }) => total > MAX_LEADS).map(gapOf) }
}

/** The calls that the filters match, and those inside them. */
function beneathAsked(node: CallNode, isInside: boolean): CallNode[] {
  const counts = isInside || node.isAsked
  return [...(counts ? [node] : []), ...node.children.flatMap((child) => beneathAsked(child, counts))]
}

function gapOf(lead: Lead): Gap {
  const text = `Layers of retries were looked for in ${formatCount(MAX_LEADS)} of ${formatCount(lead.total)} requests.`
  return { reason: 'nesting', series: seriesOf(lead), text }
}
