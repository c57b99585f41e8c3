import type { VNode } from 'preact'
import { formatTime, zoneName } from '../format/time.ts'
import { useZone } from '../state/view.ts'
import { type ChartModel, dashOf, type Line } from './model.ts'

function Swatch({ line, index }: { line: Line; index: number }): VNode {
  return (
    <svg class={`swatch ${line.colour}`} viewBox="0 0 22 8" aria-hidden="true">
      <path d="M0 4h22" stroke-dasharray={dashOf(index).join(' ') || undefined} />
    </svg>
  )
}

interface LegendProps {
  model: ChartModel
  hidden: string[]
  onToggle(label: string): void
}

export function Legend({ model, hidden, onToggle }: LegendProps): VNode {
  return (
    <div class="legend">
      {model.lines.map((line, index) => (
        <button
          key={line.label}
          type="button"
          aria-pressed={!hidden.includes(line.label)}
          onClick={() => onToggle(line.label)}
        >
          <Swatch line={line} index={index} />
          {line.label}
        </button>
      ))}
      {model.threshold !== undefined && (
        <span>
          <span class="threshold-swatch" />
          Threshold {model.format(model.threshold)}
        </span>
      )}
      {model.bands && (
        <span>
          <span class={`band-swatch ${model.bands.colour}`} />
          {model.bands.label}
        </span>
      )}
    </div>
  )
}

const MARKERS_IN_TOOLTIP = 4

export function Tooltip({ model, index }: { model: ChartModel; index: number }): VNode | null {
  const zone = useZone()
  const time = model.times[index]
  if (time === undefined) return null
  const end = model.times[index + 1] ?? Infinity
  const markers = model.markers?.filter((marker) => marker.time >= time && marker.time < end) ?? []
  const across = ((time - model.from) / (model.to - model.from)) * 100
  const side = across < 50 ? { left: `calc(${across}% + 64px)` } : { right: `calc(${100 - across}% + 24px)` }
  return (
    <div class="tooltip" style={side}>
      <b>
        {formatTime(time, zone)} {zoneName(zone, time)}
      </b>
      {model.lines.map((line, position) => (
        <div key={line.label} class="tooltip-line">
          <Swatch line={line} index={position} />
          <span>{line.label}</span>
          <b>{model.format(line.values[index])}</b>
        </div>
      ))}
      {markers.slice(0, MARKERS_IN_TOOLTIP).map(({ tag, text }) => (
        <p key={tag + text}>
          <b>{tag}</b> {text}
        </p>
      ))}
      {markers.length > MARKERS_IN_TOOLTIP && <p>and {markers.length - MARKERS_IN_TOOLTIP} more</p>}
    </div>
  )
}
