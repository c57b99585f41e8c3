import { groupBy } from '../../model/lists.ts'
import { type Extent, extentOfAll } from '../../model/nesting.ts'
import { isRandomId } from '../../model/sequence-id.ts'
import type { Sequence, SequenceAttempt } from './schema.ts'

export { type Extent, extentOfAll }

interface RowBase extends Extent {
  key: string
  depth: number
  call: Sequence
}
export type CallRow = RowBase & { kind: 'call'; closed: boolean }
export type AttemptRow = RowBase & { kind: 'attempt'; attempt: SequenceAttempt }
/** Stands for the middle of a long run of attempts. */
export type FoldRow = RowBase & { kind: 'fold'; count: number }
export type Row = CallRow | AttemptRow | FoldRow

export interface LayoutOptions {
  /** The calls that the reader has opened or closed. Only a first-try success with nothing inside it starts closed. */
  toggled?: string[]
  /** Opens every call. */
  open?: boolean
  fold?: boolean
}

const FOLD_ABOVE = 30
const KEPT_AT_EACH_END = 8

export function attemptExtent({ startTime, durationMs }: SequenceAttempt): Extent {
  // Date.parse drops what follows the milliseconds.
  const start = Date.parse(startTime) + Number(`0.${/\.\d{3}(\d+)/.exec(startTime)?.[1] ?? 0}`)
  return { start, end: start + durationMs }
}

export function callExtent(call: Sequence): Extent {
  return extentOfAll(call.attempts.map(attemptExtent))
}

/** Two services may both have numbered a call 1. */
export function callKey({ id, attempts }: Sequence): string {
  return isRandomId(id) ? id : (attempts[0]?.spanId ?? id)
}

export function rowKey(callId: string, attempt?: number | string): string {
  return attempt === undefined ? callId : `${callId}/${attempt}`
}

/** The attempt that overlaps `inner` most, or is nearest to it: two services' clocks never quite agree. */
function enclosingAttempt(attempts: Extent[], inner: Extent): number {
  let [best, bestOverlap] = [0, -Infinity]
  attempts.forEach(({ start, end }, index) => {
    const overlap = Math.min(end, inner.end) - Math.max(start, inner.start)
    if (overlap > bestOverlap) [best, bestOverlap] = [index, overlap]
  })
  return best
}

/** The calls inside each call, and under `undefined` the outermost. Services may number their calls alike. */
function byParent(calls: Sequence[]): Map<Sequence | undefined, Sequence[]> {
  const timed = calls.map((call) => ({ call, ...callExtent(call) }))
  const byId = groupBy(timed, ({ call }): string | null => call.id)
  return groupBy(calls, (call) => {
    const inner = callExtent(call)
    let [parent, least]: [Sequence | undefined, number] = [undefined, Infinity]
    for (const outer of byId.get(call.parentSequenceId) ?? []) {
      const outside = Math.max(outer.start - inner.start, inner.end - outer.end, 0)
      if (outer.call !== call && outside < least) [parent, least] = [outer.call, outside]
    }
    return parent
  })
}

/** The calls that none of the others encloses. */
export function outermost(calls: Sequence[]): Sequence[] {
  return byParent(calls).get(undefined) ?? []
}

/** Puts each call under the attempt that made it, and flattens the tree into the waterfall's rows. */
export function layOut(calls: Sequence[], { toggled = [], fold = false, open = false }: LayoutOptions = {}): Row[] {
  const children = byParent(calls)
  const placed = new Set<Sequence>()

  function rowsOf(call: Sequence, depth: number): Row[] {
    if (placed.has(call)) return []
    placed.add(call)
    const extents = call.attempts.map(attemptExtent)
    const nested = groupBy(children.get(call) ?? [], (child) => enclosingAttempt(extents, callExtent(child)))
    const seen = new Map<number, number>()
    const groups = call.attempts.map((attempt, index): Row[] => {
      // Hand-written instrumentation can number two attempts alike.
      const repeats = seen.get(attempt.attempt) ?? 0
      seen.set(attempt.attempt, repeats + 1)
      const key = rowKey(callKey(call), repeats ? `${attempt.attempt}.${repeats}` : attempt.attempt)
      return [
        { kind: 'attempt', key, depth: depth + 1, call, attempt, ...attemptExtent(attempt) },
        ...(nested.get(index) ?? []).flatMap((child) => rowsOf(child, depth + 2)),
      ]
    })
    if (fold && groups.length > FOLD_ABOVE) {
      const middle = extents.slice(KEPT_AT_EACH_END, -KEPT_AT_EACH_END)
      const count = middle.length
      const row: Row = {
        kind: 'fold',
        key: rowKey(callKey(call), 'fold'),
        depth: depth + 1,
        call,
        count,
        ...extentOfAll(middle),
      }
      groups.splice(KEPT_AT_EACH_END, count, [row])
    }
    const plain = call.outcome === 'success' && call.attempts.length === 1 && nested.size === 0
    const head: CallRow = {
      kind: 'call',
      key: rowKey(callKey(call)),
      depth,
      call,
      closed: !open && plain !== toggled.includes(callKey(call)),
      ...extentOfAll(extents),
    }
    return head.closed ? [head] : [head, ...groups.flat()]
  }

  // Whatever is left after the outermost calls names a parent in a circle, and must show all the same.
  return [...(children.get(undefined) ?? []), ...calls].flatMap((call) => rowsOf(call, 0))
}
