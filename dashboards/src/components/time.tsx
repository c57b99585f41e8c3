import type { VNode } from 'preact'
import { formatElapsed } from '../../../model/numbers.ts'
import { formatClock, formatTime, zoneName } from '../format/time.ts'
import { useZone } from '../state/view.ts'

interface TimeProps {
  at: string | number
  /** Leaves out the date. */
  clock?: boolean
  millis?: boolean
}

export function Time({ at, clock, millis }: TimeProps): VNode {
  const zone = useZone()
  return (
    <time dateTime={new Date(at).toISOString()} title={`${formatTime(at, zone, true)} ${zoneName(zone, at)}`}>
      {(clock ? formatClock : formatTime)(at, zone, millis)}
    </time>
  )
}

/** How long something lasted, or has lasted so far. */
export function lasted({ startsAt, endsAt }: { startsAt: string; endsAt?: string | null }): string {
  return formatElapsed((endsAt ? Date.parse(endsAt) : Date.now()) - Date.parse(startsAt))
}
