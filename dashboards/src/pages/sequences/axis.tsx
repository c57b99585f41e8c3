import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Extent } from '../../../../analytics/sequences/waterfall.ts'
import { formatDuration } from '../../../../model/numbers.ts'

interface AxisProps {
  origin: number
  view: Extent
  onZoom(view: Extent): void
}

function shareAt(event: PointerEvent): number {
  const { left, width } = (event.currentTarget as HTMLElement).getBoundingClientRect()
  return Math.max(0, Math.min(1, (event.clientX - left) / width))
}

/** Dragging along it zooms. The keyboard does the same from a row's details. */
export function Axis({ origin, view, onZoom }: AxisProps): VNode {
  const [drag, setDrag] = useState<[number, number]>()
  const length = view.end - view.start
  const [low, high] = drag ? [Math.min(...drag), Math.max(...drag)] : [0, 0]
  // Far into a long call, offsets from its start would all round to the same label.
  const relative = view.start - origin > length * 10
  const label = (share: number): string =>
    relative && share > 0 ? `+${formatDuration(length * share)}` : formatDuration(view.start - origin + length * share)
  return (
    <div class="waterfall-line waterfall-axis" aria-hidden="true">
      <span class="waterfall-label">Call and attempt</span>
      <span
        class="track"
        title="Drag to zoom"
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId)
          setDrag([shareAt(event), shareAt(event)])
        }}
        onPointerMove={(event) => drag && setDrag([drag[0], shareAt(event)])}
        onPointerCancel={() => setDrag(undefined)}
        onPointerUp={() => {
          setDrag(undefined)
          if (high - low > 0.005) onZoom({ start: view.start + low * length, end: view.start + high * length })
        }}
      >
        {drag && <i class="dragged" style={{ left: `${low * 100}%`, width: `${(high - low) * 100}%` }} />}
        {[0, 0.25, 0.5, 0.75, 1].map((share) => (
          <span key={share} class={share === 0.75 ? 'minor' : undefined} style={{ left: `${share * 100}%` }}>
            {label(share)}
          </span>
        ))}
      </span>
    </div>
  )
}
