import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import uPlot from 'uplot'
import { formatTime } from '../format/time.ts'
import { absoluteRange } from '../state/range.ts'
import { useStore } from '../state/store.ts'
import { theme } from '../state/theme.ts'
import { setParams, usePageUrl } from '../state/url.ts'
import { useZone } from '../state/view.ts'
import { Legend, Tooltip } from './legend.tsx'
import type { ChartModel } from './model.ts'
import { plotOptions } from './options.ts'
import { zoomByTouch } from './touch.ts'

export const CHART_HEIGHT = 180

interface TimeChartProps {
  label: string
  model: ChartModel
  height?: number
}

function zoomTo(from: number, to: number): void {
  setParams(absoluteRange(from, to))
}

function plotData({ times, lines }: ChartModel): uPlot.AlignedData {
  return [times, ...lines.map((line) => line.values)]
}

/** To the keyboard and to screen readers a chart is a slider over its buckets. */
export function TimeChart({ label, model, height = CHART_HEIGHT }: TimeChartProps): VNode {
  const container = useRef<HTMLDivElement>(null)
  const plot = useRef<uPlot | undefined>(undefined)
  const latest = useRef(model)
  latest.current = model
  const [cursor, setCursor] = useState<number>()
  const zone = useZone()
  const hidden = usePageUrl().params.hide?.split('|') ?? []
  const look = JSON.stringify([
    useStore(theme),
    zone,
    hidden,
    height,
    !model.markers,
    model.lines.map((line) => line.label),
  ])

  useLayoutEffect(() => {
    const element = container.current
    if (!element) return
    const settings = { zone, hidden, height, width: element.clientWidth, onCursor: setCursor, onZoom: zoomTo }
    const created = new uPlot(plotOptions({ ...settings, model: () => latest.current }), plotData(model), element)
    const resizes = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height }))
    resizes.observe(element)
    zoomByTouch(created, zoomTo)
    plot.current = created
    return () => {
      resizes.disconnect()
      created.destroy()
    }
  }, [look])
  useLayoutEffect(() => plot.current?.setData(plotData(model)), [model])

  const last = model.times.length - 1
  const at = Math.min(cursor ?? last, last)
  const time = model.times[at] ?? model.from
  const pointAt = (index: number): void => {
    const target = model.times[Math.max(0, Math.min(last, index))] ?? model.from
    plot.current?.setCursor({ left: plot.current.valToPos(target, 'x'), top: 0 })
  }
  const onKeyDown = (event: KeyboardEvent): void => {
    const stride = event.shiftKey ? 10 : 1
    const target = { ArrowLeft: at - stride, ArrowRight: at + stride, Home: 0, End: last }[event.key]
    const reach = (model.to - model.from) / 8
    if (target !== undefined) pointAt(target)
    else if (event.key === 'Enter') zoomTo(Math.max(model.from, time - reach), Math.min(model.to, time + reach))
    else return
    event.preventDefault()
  }
  const toggle = (line: string): void => {
    const next = hidden.includes(line) ? hidden.filter((other) => other !== line) : [...hidden, line]
    setParams({ hide: next.join('|') || undefined }, 'replace')
  }
  const readings = model.lines.map((line) => `${line.label} ${model.format(line.values[at])}`)

  return (
    <div class="chart">
      <div
        ref={container}
        class="plot"
        role="slider"
        tabIndex={0}
        aria-label={`Chart: ${label}`}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={at}
        aria-valuetext={`${formatTime(time, zone)}: ${readings.join(', ')}`}
        onKeyDown={onKeyDown}
        onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
      />
      {cursor !== undefined && <Tooltip model={model} index={cursor} />}
      <Legend model={model} hidden={hidden} onToggle={toggle} />
    </div>
  )
}
