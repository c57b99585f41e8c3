import type { VNode } from 'preact'
import { stopReasonLabel } from '../format/words.ts'
import { Badge } from './badge.tsx'

interface OutcomeProps {
  outcome: string
  stopReason: string | null
  attemptCount: number
}

export const INFERRED_MEANING =
  'These attempts were tied together from the requests alone: the same request was sent again because it had failed.'

/** A single request has nothing to be tied to, so only a call with retries is marked. */
export function Inferred({ of }: { of: { inferred: boolean; attemptCount: number } }): VNode | null {
  if (!of.inferred || of.attemptCount < 2) return null
  return (
    <span title={INFERRED_MEANING}>
      <Badge>Inferred</Badge>
    </span>
  )
}

/** How a call ended, going by its last recorded attempt. */
export function Outcome({ outcome, stopReason, attemptCount }: OutcomeProps): VNode {
  if (outcome === 'success') return <Badge tone="good">{attemptCount > 1 ? 'Recovered' : 'Succeeded'}</Badge>
  if (outcome === 'gave_up') return <Badge tone="critical">{stopReasonLabel(stopReason ?? 'unknown')}</Badge>
  if (outcome === 'failure') return <Badge tone="warning">Failed, ending unknown</Badge>
  return <Badge icon="clock">Unfinished</Badge>
}
