import type { VNode } from 'preact'
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { Notice } from '../../components/badge.tsx'
import { Icon } from '../../components/icon.tsx'
import type { Drawing } from './drawing.ts'
import type { Box, Layout, layOut } from './layout.ts'

/** A graph is shrunk this far to fit, and scrolls beyond that. */
const SMALLEST_SCALE = 0.8
const NARROW_PX = 600

function styleOf(box: Partial<Box>): Record<string, string> {
  return Object.fromEntries(Object.entries(box).map(([name, pixels]) => [name, `${pixels}px`]))
}

/** The layout library is large, so it is fetched only when a graph is first shown. */
function useLayOut(): typeof layOut | 'failed' | undefined {
  const [loaded, setLoaded] = useState<{ layOut: typeof layOut | 'failed' }>()
  useEffect(() => {
    import('./layout.ts').then(setLoaded, () => setLoaded({ layOut: 'failed' }))
  }, [])
  return loaded?.layOut
}

/** On a phone, in whichever direction is narrower. */
function fitted(arrange: typeof layOut, drawing: Drawing, isNarrow: boolean): Layout {
  const across = arrange(drawing, false)
  const down = isNarrow ? arrange(drawing, true) : across
  return down.width < across.width ? down : across
}

/** A picture for the eye and the pointer. Keyboards and screen readers get the same data from a table or list. */
export function GraphView({ drawing, label }: { drawing: Drawing; label: string }): VNode {
  const frame = useRef<HTMLElement>(null)
  const [room, setRoom] = useState(0)
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setRoom(entry?.contentRect.width ?? 0))
    if (frame.current) observer.observe(frame.current)
    return () => observer.disconnect()
  }, [])
  const arrange = useLayOut()
  const isNarrow = room < NARROW_PX
  const layout = useMemo(
    () => (typeof arrange === 'function' && room > 0 ? fitted(arrange, drawing, isNarrow) : undefined),
    [arrange, drawing, isNarrow, room > 0],
  )
  if (arrange === 'failed') return <Notice tone="warning">The map could not be loaded. Reload the page.</Notice>
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <figure ref={frame} class="map-frame" aria-label={label} aria-busy={!layout} tabIndex={0}>
      {layout && <Picture layout={layout} scale={Math.min(1, Math.max(SMALLEST_SCALE, room / layout.width))} />}
    </figure>
  )
}

function Picture({ layout: { width, height, nodes, edges }, scale }: { layout: Layout; scale: number }): VNode {
  const busiest = Math.max(...edges.map(({ attempts }) => attempts), 1)
  // Troubled lines are drawn last, on top of the others.
  const lines = edges.toSorted((a, b) => Number(a.tone !== 'neutral') - Number(b.tone !== 'neutral'))
  return (
    <div class="map" style={{ ...styleOf({ width, height }), zoom: scale }} aria-hidden="true">
      <svg width={width} height={height} aria-hidden="true">
        {lines.map(({ key, tone, path, arrow, attempts }) => (
          <g key={key} class={tone}>
            <path class="map-line" d={path} stroke-width={1.25 + 3.5 * Math.sqrt(attempts / busiest)} />
            <path class="map-arrow" d={arrow} />
          </g>
        ))}
      </svg>
      {edges.map(({ key, tone, box, href, title, figures, product, isFiring }) => (
        <a key={key} class={`map-label ${tone}`} style={styleOf(box)} href={href} title={title} tabIndex={-1}>
          <span>
            {isFiring && <Icon name={tone === 'critical' ? 'critical' : 'warning'} />} {figures}
          </span>
          {product && <b>{product}</b>}
        </a>
      ))}
      {nodes.map(({ id, name, note, kind, tone, box, href }) => (
        <a
          key={id}
          class={`map-node ${kind} ${tone ? `marked ${tone}` : ''}`}
          style={styleOf(box)}
          href={href}
          title={name}
          tabIndex={-1}
        >
          <b dir="auto">{name}</b>
          {note && <span>{note}</span>}
        </a>
      ))}
    </div>
  )
}
