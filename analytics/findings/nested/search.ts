import { distinct, groupBy } from '../../../model/lists.ts'
import { formatCount } from '../../../model/numbers.ts'
import type { Range } from '../../../model/range.ts'
import { type AttemptFilter, seriesKey } from '../../../model/series.ts'
import type { DependencyHosts } from '../../../model/teams.ts'
import type { Store } from '../../../store/index.ts'
import { callAttemptsIn } from '../../../store/read/attempts.ts'
import { FOLLOW_MS } from '../../../store/read/calls.ts'
import { readTargets } from '../../../store/read/targets.ts'
import { attemptCondition } from '../../../store/series.ts'
import { or, sql } from '../../../store/sql.ts'
import { type Draft, seriesOf } from '../check.ts'
import { nestedRetries } from '../checks/nested-retries.ts'
import type { Gap } from '../schema.ts'
import { type CallNode, intoTrees, readRelatedCalls } from './call-trees.ts'
import { type Lead, readLeads } from './leads.ts'

/** A few leads prove most chains. The rest of a pair's leads are followed only if those proved none. */
const FIRST_LEADS = 200
const MAX_LEADS = 5000
/** The same for the calls under one ID. The IDs that have more then share `CROWD_CALLS` between them. */
const FIRST_CALLS_PER_ID = 500
const CROWD_CALLS = 50_000

type Pair = Lead & { isCrowded: boolean }

interface Followed {
  drafts: Draft[]
  unproven: Pair[]
  /** The correlation IDs under which some calls were not read. */
  crowds: string[]
}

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
  const attempts = await callAttemptsIn(store, { ranges: [range], where })
  const isAsked = or(filters.map(attemptCondition))

  const follow = async (leads: Lead[], callsPerId: number): Promise<Followed> => {
    if (leads.length === 0) return { drafts: [], unproven: [], crowds: [] }
    const followed = await callAttemptsIn(store, { ranges: [{ ...range, to: range.to + FOLLOW_MS }], where })
    const calls = await readRelatedCalls(store.reads, { attempts: followed, isAsked, callsPerId }, leads)
    const trees = intoTrees(calls, await readTargets(store, { range, dependencies, edges: calls }))
    const drafts = nestedRetries(trees)
    const crowded = calls.filter(({ isCrowded }) => isCrowded)
    const crowds = distinct(crowded.map(({ correlation }) => correlation))
    return { drafts, crowds, unproven: unprovenPairs(leads, drafts, trees, crowded) }
  }

  const leads = await readLeads(store.reads, { attempts, isAsked, limit: FIRST_LEADS })
  const first = await follow(leads, FIRST_CALLS_PER_ID)
  const pairs = first.unproven.filter(({ total }) => total > FIRST_LEADS).map(({ pair }) => pair)
  const more = pairs.length > 0 ? await readLeads(store.reads, { attempts, isAsked, limit: MAX_LEADS, pairs }) : []
  const hasCrowds = first.unproven.some(({ isCrowded }) => isCrowded)
  const callsPerId = Math.max(FIRST_CALLS_PER_ID, hasCrowds ? Math.floor(CROWD_CALLS / first.crowds.length) : 0)
  const { drafts, unproven } = more.length > 0 || hasCrowds ? await follow([...leads, ...more], callsPerId) : first
  return { drafts, gaps: unproven.flatMap((pair) => gapOf(pair, callsPerId)) }
}

/** A lead for each pair that concerns the review and is in no chain yet. */
function unprovenPairs(leads: Lead[], drafts: Draft[], trees: CallNode[], crowded: CallNode[]): Pair[] {
  const chains = drafts.map(({ chain = [] }) => new Set(chain.map(seriesKey)))
  const beneath = new Set(trees.flatMap((root) => beneathAsked(root, false)).map(seriesKey))
  const crowdedIds = new Set(crowded.flatMap(({ correlation, trace, parent }) => [correlation, trace, parent]))
  return [...groupBy(leads, ({ pair }) => pair).values()].flatMap((own) => {
    const lead = own[0] as Lead
    const [environment, service, dependency, operation] = lead.partner
    const hasBoth = (keys: Set<string>): boolean =>
      keys.has(seriesKey(lead)) && keys.has(seriesKey({ environment, service, dependency, operation }))
    const matters = own.some(({ isAsked }) => isAsked) || hasBoth(beneath)
    return matters && !chains.some(hasBoth) ? { ...lead, isCrowded: own.some(({ id }) => crowdedIds.has(id)) } : []
  })
}

/** The calls that the filters match, and those inside them. */
function beneathAsked(node: CallNode, isInside: boolean): CallNode[] {
  const counts = isInside || node.isAsked
  return [...(counts ? [node] : []), ...node.children.flatMap((child) => beneathAsked(child, counts))]
}

function gapOf(pair: Pair, callsPerId: number): Gap[] {
  const gap = (where: string): Gap[] => [
    {
      reason: 'nesting',
      series: seriesOf(pair),
      text: `Layers of retries with ${pair.partner[1]} were looked for in ${where}.`,
    },
  ]
  if (pair.total > MAX_LEADS) return gap(`${formatCount(MAX_LEADS)} of ${formatCount(pair.total)} requests`)
  return pair.isCrowded ? gap(`only the first ${formatCount(callsPerId)} calls under one ID`) : []
}
