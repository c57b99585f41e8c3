import type { VNode } from 'preact'
import type { SequenceAttempt } from '../../../../analytics/sequences/schema.ts'
import type { Extent, Row } from '../../../../analytics/sequences/waterfall.ts'
import { formatDuration } from '../../../../model/numbers.ts'
import type { Tone } from '../../components/badge.tsx'

export function toneOf(outcome: SequenceAttempt['outcome']): Tone {
  if (outcome === 'success') return 'good'
  return outcome === 'gave_up' ? 'critical' : 'warning'
}

/** Room that a bar's text needs, as a percentage of the track. */
const TEXT_ROOM = 24

export function Track({ row, view }: { row: Row; view: Extent }): VNode {
  // Clamped, because a deep zoom would otherwise make boxes millions of pixels wide.
  const percent = (time: number): number =>
    Math.max(-1, Math.min(101, ((time - view.start) / (view.end - view.start)) * 100))
  const waitMs = (row.kind === 'attempt' && row.attempt.backoffMs) || 0
  const [waitFrom, left, right] = [percent(row.start - waitMs), percent(row.start), percent(row.end)]
  const isOneAttempt = row.kind === 'call' && row.closed && row.call.attempts.length === 1
  const look =
    row.kind === 'attempt' ? toneOf(row.attempt.outcome) : isOneAttempt ? toneOf(row.call.outcome) : 'whole neutral'
  const after = 100 - right > TEXT_ROOM
  const before = !after && waitFrom > TEXT_ROOM
  return (
    <span class="track">
      {waitMs > 0 && <span class="wait" style={{ left: `${waitFrom}%`, width: `${left - waitFrom}%` }} />}
      {right >= 0 && left <= 100 && (
        <>
          <span class={`bar ${look}`} style={{ left: `min(${left}%, 100% - 3px)`, width: `${right - left}%` }} />
          <span
            class={after || before ? 'bar-text' : 'bar-text inside'}
            style={
              after
                ? { left: `calc(${right}% + 2px)` }
                : { right: `${100 - (before ? waitFrom : Math.min(100, right))}%` }
            }
          >
            {formatDuration(row.end - row.start)}
            {waitMs > 0 && <span class="minor">, after waiting {formatDuration(waitMs)}</span>}
          </span>
        </>
      )}
    </span>
  )
}
