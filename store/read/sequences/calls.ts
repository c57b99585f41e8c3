import { groupBy } from '../../../model/lists.ts'
import { isRandomId } from '../../../model/sequence-id.ts'
import type { AttemptRow, CallRows } from './rows.ts'

/** Sorts attempts into their calls. */
export function groupIntoCalls(rows: Iterable<AttemptRow>): CallRows[] {
  const ordered = [...rows].sort((a, b) => a.start_us - b.start_us || a.attempt - b.attempt)
  const byId = groupBy(ordered, (row) => JSON.stringify([row.sequence_id, row.environment, row.service]))
  return [...byId.values()].flatMap((same) =>
    isRandomId(same[0]?.sequence_id ?? '') ? [same as CallRows] : split(same),
  )
}

const correlationOf = (row: AttemptRow): string => row.own_correlation_id || row.trace

const hasEnded = (call: CallRows): boolean => ['success', 'gave_up'].includes(call.at(-1)?.outcome ?? '')

/** Tells apart calls that share a counter as their ID. Without a correlation ID, each attempt may have its own trace. */
function split(rows: AttemptRow[]): CallRows[] {
  const calls: CallRows[] = []
  const byCorrelation = new Map<string, CallRows>()
  let uncorrelated: CallRows | undefined
  for (const row of rows) {
    const continues = row.own_correlation_id === '' && uncorrelated?.at(-1)?.attempt === row.attempt - 1
    let call = byCorrelation.get(correlationOf(row)) ?? (continues ? uncorrelated : undefined)
    // Two processes that serve one request may each have given a call this number.
    if (call && !(row.attempt === 1 && hasEnded(call))) call.push(row)
    else {
      call = [row]
      calls.push(call)
    }
    byCorrelation.set(correlationOf(row), call)
    if (row.own_correlation_id === '') uncorrelated = call
  }
  return calls
}

/** Whether `child`, which names `parent`'s sequence ID as its parent, means that very call. */
export function isChildOf([child]: CallRows, parent: CallRows): boolean {
  return (
    isRandomId(child.parent_sequence_id) ||
    parent.some((row) => row.trace === child.trace || correlationOf(row) === correlationOf(child))
  )
}
