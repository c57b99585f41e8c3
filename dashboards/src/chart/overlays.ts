import uPlot from 'uplot'
import type { ChartModel } from './model.ts'

export function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`)
}

export function chartFont(pixels: number): string {
  return `${pixels}px ${token('font')}`
}

function rule(ctx: CanvasRenderingContext2D, colour: string, [x1, y1, x2, y2]: [number, number, number, number]): void {
  ctx.strokeStyle = colour
  ctx.lineWidth = uPlot.pxRatio
  ctx.setLineDash([4 * uPlot.pxRatio, 3 * uPlot.pxRatio])
  ctx.stroke(new Path2D(`M${x1} ${y1}L${x2} ${y2}`))
}

/** One path for all of them, so that bands that overlap are no darker. */
export function drawBands(plot: uPlot, { bands, from, to }: ChartModel): void {
  if (!bands) return
  const { ctx, bbox } = plot
  const shape = new Path2D()
  for (const span of bands.spans.filter((one) => one.to >= from && one.from <= to)) {
    const left = plot.valToPos(Math.max(span.from, from), 'x', true)
    const right = plot.valToPos(Math.min(span.to, to), 'x', true)
    shape.rect(left, bbox.top, Math.max(2 * uPlot.pxRatio, right - left), bbox.height)
  }
  ctx.save()
  ctx.globalAlpha = 0.13
  ctx.fillStyle = token(`chart-${bands.colour}`)
  ctx.fill(shape)
  ctx.restore()
}

export function drawThreshold(plot: uPlot, { threshold }: ChartModel): void {
  if (threshold === undefined) return
  const { ctx, bbox } = plot
  const y = plot.valToPos(threshold, 'y', true)
  ctx.save()
  rule(ctx, token('text'), [bbox.left, y, bbox.left + bbox.width, y])
  ctx.restore()
}

/** Markers too close to tell apart share one flag, which then names the first and the last. */
export function drawMarkers(plot: uPlot, { markers = [], from, to }: ChartModel): void {
  const { ctx, bbox } = plot
  const scale = uPlot.pxRatio
  const flags: { x: number; first: string; last?: string }[] = []
  for (const { time, tag } of markers.filter((marker) => marker.time >= from && marker.time <= to)) {
    const x = plot.valToPos(time, 'x', true)
    const previous = flags.at(-1)
    if (previous && x - previous.x < 40 * scale) previous.last = tag
    else flags.push({ x, first: tag })
  }
  ctx.save()
  ctx.font = `600 ${chartFont(10 * scale)}`
  ctx.textAlign = 'center'
  ctx.textBaseline = 'middle'
  for (const { x, first, last } of flags) {
    const text = last && last !== first ? `${first}–${last}` : first
    const width = Math.max(16 * scale, ctx.measureText(text).width + 8 * scale)
    rule(ctx, token('text-muted'), [x, bbox.top, x, bbox.top + bbox.height])
    ctx.fillStyle = token('text')
    ctx.beginPath()
    ctx.roundRect(x - width / 2, bbox.top - 18 * scale, width, 16 * scale, 8 * scale)
    ctx.fill()
    ctx.fillStyle = token('surface')
    ctx.fillText(text, x, bbox.top - 9.5 * scale)
  }
  ctx.restore()
}
