import { distinct, sumOf } from '../../model/lists.ts'
import { toRfc3339 } from '../../model/time.ts'
import type { Sequence, SequenceTotals } from './schema.ts'
import { callExtent, extentOfAll, outermost } from './waterfall.ts'

export function totalsOf(calls: Sequence[], complete: boolean): SequenceTotals {
  const { start, end } = extentOfAll(calls.map(callExtent))
  const attempts = calls.flatMap((call) => call.attempts)
  const waits = attempts.map((attempt) => attempt.backoffMs)
  return {
    complete,
    calls: calls.length,
    failed: calls.filter((call) => call.outcome === 'gave_up').length,
    services: distinct(calls.map((call) => call.service)).length,
    attempts: attempts.length,
    failedAttempts: attempts.filter((attempt) => attempt.outcome !== 'success').length,
    waitedMs: waits.includes(null) ? null : sumOf(waits, (wait) => wait ?? 0),
    startTime: toRfc3339(start),
    durationMs: end - start,
    worst: worstOf(calls),
  }
}

/** An inner call that gave up tells little if the call around it recovered, so only the outermost are judged. */
function worstOf(calls: Sequence[]): Sequence {
  const outer = outermost(calls)
  return (
    outer.find((call) => call.outcome === 'gave_up') ??
    outer.find((call) => call.outcome !== 'success') ??
    outer.find((call) => call.attemptCount > 1) ??
    (calls[0] as Sequence)
  )
}
