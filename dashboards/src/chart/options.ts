import uPlot from 'uplot'
import { DAY_MS } from '../../../model/time.ts'
import { formatTime, type Zone } from '../format/time.ts'
import { type ChartModel, dashOf } from './model.ts'
import { chartFont, drawBands, drawMarkers, drawThreshold, token } from './overlays.ts'

export interface PlotSettings {
  /** A function, because the plot outlives each refresh of its data. */
  model(): ChartModel
  zone: Zone
  hidden: string[]
  width: number
  height: number
  onCursor(index: number | undefined): void
  onZoom(from: number, to: number): void
}

const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat()

function timeLabel(time: number, stepMs: number, zone: Zone): string {
  const text = formatTime(time, zone)
  if (stepMs >= DAY_MS || text.endsWith('00:00:00')) return text.slice(5, 10)
  return text.slice(11, stepMs < 60_000 ? 19 : 16)
}

function valueRange(model: ChartModel, lowest: number | null, highest: number | null): uPlot.Range.MinMax {
  const { min = 0, softMax = min + 1, max = Infinity, threshold = min } = model
  if (model.fit) return [Math.max(min, Math.floor(((lowest ?? min) - 0.01) * 20) / 20), max]
  const top = Math.max(highest ?? min, threshold)
  return [min, Math.min(max, Math.max(softMax, min + (top - min) * 1.1))]
}

/** A value between two gaps has no line to show it, so it gets a dot. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values = Array.from(plot.data[series] ?? [])
  return values.flatMap((value, at) => (value != null && values[at - 1] == null && values[at + 1] == null ? [at] : []))
}

export function plotOptions({ model, zone, hidden, width, height, onCursor, onZoom }: PlotSettings): uPlot.Options {
  const { lines, markers, wholeNumbers, fit } = model()
  const axis: uPlot.Axis = {
    stroke: token('text-muted'),
    font: chartFont(11),
    grid: { stroke: token('grid'), width: 1 },
    ticks: { show: false },
  }
  return {
    width,
    height,
    ms: 1,
    padding: [markers ? 22 : 8, 16, 0, 0],
    legend: { show: false },
    tzDate: (time) => (zone === 'utc' ? uPlot.tzDate(new Date(time), 'Etc/UTC') : new Date(time)),
    cursor: {
      y: false,
      drag: { x: true, y: false, setScale: false, dist: 5 },
      // Only the crosshair is shared: a shared drag would zoom once for each chart.
      sync: { key: 'page', filters: { pub: (type) => type === 'mousemove' || type === 'mouseleave' } },
    },
    scales: {
      x: { range: () => [model().from, model().to] },
      y: { range: (_plot, lowest, highest) => valueRange(model(), lowest, highest) },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 72,
        values: (_plot, times, _axis, _space, stepMs) => times.map((time) => timeLabel(time, stepMs, zone)),
      },
      {
        ...axis,
        size: 52,
        space: 32,
        ...(wholeNumbers && { incrs: WHOLE_STEPS }),
        values: (_plot, values) => values.map((value) => (model().formatAxis ?? model().format)(value)),
      },
    ],
    series: [
      {},
      ...lines.map(({ label, colour }, index): uPlot.Series => {
        const stroke = token(`chart-${colour}`)
        return {
          label,
          stroke,
          show: !hidden.includes(label),
          width: 1.75,
          dash: dashOf(index).map((length) => length * uPlot.pxRatio),
          fill: index === 0 && !fit ? `${stroke}1a` : undefined,
          points: { show: false, size: 5, fill: stroke, filter: lonePoints },
        }
      }),
    ],
    hooks: {
      drawAxes: [(plot) => drawBands(plot, model())],
      draw: [(plot) => drawThreshold(plot, model()), (plot) => drawMarkers(plot, model())],
      setCursor: [(plot) => onCursor(plot.cursor.idx ?? undefined)],
      setSelect: [
        (plot) => {
          const { left, width: dragged } = plot.select
          plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false)
          if (dragged > 0) onZoom(plot.posToVal(left, 'x'), plot.posToVal(left + dragged, 'x'))
        },
      ],
    },
  }
}
