import type uPlot from 'uplot'

const LEAST_DRAG_PX = 16

/** uPlot selects with the mouse only. This lets a finger drag across the chart too, while the page still scrolls. */
export function zoomByTouch(plot: uPlot, onZoom: (from: number, to: number) => void): void {
  const { over } = plot
  let start: number | undefined
  const positionOf = ({ clientX }: PointerEvent): number =>
    Math.max(0, Math.min(over.clientWidth, clientX - over.getBoundingClientRect().left))
  const select = (left: number, width: number): void =>
    plot.setSelect({ left, width, top: 0, height: over.clientHeight }, false)
  const release = (): void => {
    start = undefined
    select(0, 0)
  }
  over.style.touchAction = 'pan-y pinch-zoom'
  over.addEventListener('pointerdown', (event) => {
    if (event.pointerType !== 'mouse') start = positionOf(event)
  })
  over.addEventListener('pointermove', (event) => {
    if (start !== undefined) select(Math.min(start, positionOf(event)), Math.abs(positionOf(event) - start))
  })
  over.addEventListener('pointercancel', release)
  over.addEventListener('pointerup', () => {
    if (start === undefined) return
    const { left, width } = plot.select
    release()
    if (width >= LEAST_DRAG_PX) onZoom(plot.posToVal(left, 'x'), plot.posToVal(left + width, 'x'))
  })
}
