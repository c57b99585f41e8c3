import type { VNode } from 'preact'
import type { Sequence } from '../../../../analytics/sequences/schema.ts'
import type { AttemptRow } from '../../../../analytics/sequences/waterfall.ts'
import { countOf, formatCount, formatDuration } from '../../../../model/numbers.ts'
import { SeriesLink } from '../../components/series-name.tsx'
import { Facts } from '../../components/stats.tsx'
import { Time } from '../../components/time.tsx'
import { sentenceCase, stopReasonExplanation } from '../../format/words.ts'
import { toneOf } from './track.tsx'

/** Why a call ended as it did, in a sentence or two. */
export function ending({ outcome, stopReason, attempts, inferred }: Sequence): string {
  const count = attempts.at(-1)?.attempt ?? attempts.length
  if (outcome === 'success')
    return count === 1 ? 'Succeeded at the first attempt.' : `Succeeded at attempt ${formatCount(count)}.`
  if (outcome === 'gave_up' && inferred && stopReason === 'unknown')
    return `Failed after ${countOf(count, 'attempt')}. The request was not sent again.`
  if (outcome === 'gave_up')
    return `Gave up after ${countOf(count, 'attempt')}. ${stopReasonExplanation(stopReason ?? 'unknown') ?? ''}`
  if (outcome === 'failure')
    return `Attempt ${formatCount(count)} failed, and its span does not say whether another followed.`
  return `Attempt ${formatCount(count)} failed and another was due, but it has not been recorded.`
}

function optionalDuration(ms: number | null | undefined): string | undefined {
  return ms == null ? undefined : formatDuration(ms)
}

export function Details({ row, onZoom }: { row: AttemptRow; onZoom(): void }): VNode {
  const { attempt, call } = row
  const first = attempt.attempt === 1
  return (
    <div class={`details stack tight ${toneOf(attempt.outcome)}`}>
      {attempt === call.attempts.at(-1) && <b>{ending(call)}</b>}
      {attempt.errorMessage && <pre>{attempt.errorMessage}</pre>}
      <Facts
        facts={{
          Started: <Time at={attempt.startTime} millis />,
          Took: formatDuration(attempt.durationMs),
          'Waited before': !first && optionalDuration(attempt.backoffMs),
          'Planned wait': !first && optionalDuration(attempt.plannedBackoffMs),
          'Error class': attempt.errorClass && sentenceCase(attempt.errorClass),
          'Error type': attempt.errorType,
          'HTTP status': attempt.statusCode,
          'Server asked to wait': optionalDuration(attempt.retryAfterMs),
          'Quota left':
            attempt.quotaAvailable != null &&
            `${formatCount(attempt.quotaAvailable)} of ${formatCount(attempt.quotaCapacity)}`,
          'Attempts allowed': call.maxAttempts,
          Idempotent: call.idempotent != null && (call.idempotent ? 'Yes' : 'No'),
          Library: [call.library, call.libraryVersion].filter(Boolean).join(' '),
          'Seen from': call.inferred && 'Its requests alone (inferred)',
          Version: call.serviceVersion,
          'Sequence ID': <code>{call.id}</code>,
          Series: <SeriesLink of={call} />,
        }}
      />
      <div>
        <button type="button" onClick={onZoom}>
          Zoom to this attempt
        </button>
      </div>
    </div>
  )
}
