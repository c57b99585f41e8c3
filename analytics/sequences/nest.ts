import { distinct } from '../../model/lists.ts'
import { extentOfAll, nestCalls, type TimedCall } from '../../model/nesting.ts'
import type { DependencyHosts } from '../../model/teams.ts'
import type { Store } from '../../store/index.ts'
import { readTargets } from '../../store/read/targets.ts'
import type { Sequence } from './schema.ts'
import { attemptExtent, callExtent } from './waterfall.ts'

/** Gives a parent to each call that one service made while it answered another's, where no tracer recorded that. */
export async function withInferredParents(
  store: Store,
  dependencies: readonly DependencyHosts[],
  calls: Sequence[],
): Promise<Sequence[]> {
  const orphans = calls.filter((call) => call.parentSequenceId === null)
  if (distinct(orphans.map(({ service }) => service)).length < 2) return calls
  const { start, end } = extentOfAll(orphans.map(callExtent))
  const targets = await readTargets(store, { range: { from: start, to: end }, dependencies, edges: calls })
  const parents = nestCalls(calls, timedOf, targets)
  return calls.map((call) => ({ ...call, parentSequenceId: parents.get(call)?.id ?? call.parentSequenceId }))
}

function timedOf(call: Sequence): TimedCall {
  return {
    ...call,
    requestIds: [call.correlationId, call.traceId],
    hasParent: call.parentSequenceId !== null,
    attempts: call.attempts.map(attemptExtent),
  }
}
