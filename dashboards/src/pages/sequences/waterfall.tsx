import type { VNode } from 'preact'
import { useEffect, useMemo, useRef } from 'preact/hooks'
import type { Sequence } from '../../../../analytics/sequences/schema.ts'
import {
  callExtent,
  callKey,
  type Extent,
  extentOfAll,
  layOut,
  type Row,
  rowKey,
} from '../../../../analytics/sequences/waterfall.ts'
import { formatCount } from '../../../../model/numbers.ts'
import { errorText, seriesText } from '../../../../model/words.ts'
import { Icon } from '../../components/icon.tsx'
import { Inferred, Outcome } from '../../components/outcome.tsx'
import { Panel } from '../../components/panel.tsx'
import { EdgeName } from '../../components/series-name.tsx'
import { setParams, usePageUrl } from '../../state/url.ts'
import { Axis } from './axis.tsx'
import { Details } from './details.tsx'
import { Track, toneOf } from './track.tsx'

const DEEPEST_INDENT = 12

function Label({ row }: { row: Row }): VNode {
  const { call } = row
  const style = { '--depth': Math.min(row.depth, DEEPEST_INDENT) }
  if (row.kind === 'call') {
    return (
      <span class="waterfall-label" style={style} title={seriesText(call)}>
        <Icon name={row.closed ? 'right' : 'down'} />
        <span class="cut">
          <b>
            <EdgeName of={call} />
          </b>{' '}
          <span class="hint">{call.operation}</span>
        </span>
        <Inferred of={call} />
        <Outcome {...call} attemptCount={call.attempts.at(-1)?.attempt ?? 1} />
      </span>
    )
  }
  if (row.kind === 'fold') {
    return (
      <span class="waterfall-label" style={style}>
        <span class="link">Show {formatCount(row.count)} more attempts</span>
      </span>
    )
  }
  const { attempt } = row
  const succeeded = attempt.outcome === 'success'
  return (
    <span class={`waterfall-label ${toneOf(attempt.outcome)}`} style={style}>
      <Icon name={succeeded ? 'check' : 'cross'} />
      <span class="cut">
        Attempt {attempt.attempt} <span class="hint">{succeeded ? 'succeeded' : errorText(attempt) || 'failed'}</span>
      </span>
    </span>
  )
}

/** The list is one tab stop, however long it is: the arrow keys move within it. */
function moveFocus(event: KeyboardEvent): void {
  const lines = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>('.waterfall-line')]
  const at = lines.indexOf(event.target as HTMLElement)
  const steps = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 20, PageDown: at + 20, Home: 0, End: Infinity }
  const target = steps[event.key as keyof typeof steps]
  if (at < 0 || target === undefined) return
  event.preventDefault()
  lines[Math.max(0, Math.min(lines.length - 1, target))]?.focus()
}

function viewOf(whole: Extent, zoom = ''): Extent {
  const [from = Number.NaN, to = Number.NaN] = zoom.split('_').map(Number)
  if (from < to && Number.isFinite(to - from)) return { start: whole.start + from, end: whole.start + to }
  return { start: whole.start, end: Math.max(whole.end, whole.start + 0.1) }
}

export function Waterfall({ calls }: { calls: Sequence[] }): VNode {
  const { params } = usePageUrl()
  const list = useRef<HTMLOListElement>(null)
  const toggled = params.toggled?.split(',') ?? []
  const picked = params.call ?? params.open
  const opened = calls.find((call) => call.id === picked || callKey(call) === picked)
  const selected = opened && rowKey(callKey(opened), params.attempt ?? opened.attempts.at(-1)?.attempt)
  const whole = useMemo(() => extentOfAll(calls.map(callExtent)), [calls])
  const rows = useMemo(() => {
    const folded = layOut(calls, { toggled, fold: params.all === undefined })
    const hidesSelection =
      selected && folded.some((row) => row.kind === 'fold') && !folded.some((row) => row.key === selected)
    return hidesSelection ? layOut(calls, { toggled }) : folded
  }, [calls, params.toggled, params.all, selected])
  const view = viewOf(whole, params.zoom)
  const tabStop = rows.find((row) => row.key === selected) ?? rows[0]
  useEffect(() => {
    list.current?.querySelector('.details')?.scrollIntoView({ block: 'nearest' })
  }, [])

  const zoomTo = ({ start, end }: Extent): void =>
    setParams({
      zoom: [start, Math.max(end, start + 0.1)].map((time) => Number((time - whole.start).toFixed(3))).join('_'),
    })
  const setToggled = (ids: string[]): void => setParams({ toggled: ids.join(',') || undefined }, 'replace')
  const activate = (row: Row): void => {
    const id = callKey(row.call)
    if (row.kind === 'call')
      setToggled(toggled.includes(id) ? toggled.filter((other) => other !== id) : [...toggled, id])
    else if (row.kind === 'fold') setParams({ all: 'true' }, 'replace')
    else if (row.key === selected) setParams({ call: params.open && '', attempt: undefined }, 'replace')
    else setParams({ call: id, attempt: row.key.slice(id.length + 1) }, 'replace')
  }
  const actions = (
    <>
      {params.zoom && (
        <button type="button" onClick={() => setParams({ zoom: undefined })}>
          Reset zoom
        </button>
      )}
      {toggled.length > 0 && (
        <button type="button" onClick={() => setToggled([])}>
          Reset rows
        </button>
      )}
    </>
  )

  return (
    <Panel
      title="Waterfall"
      hint="Pick an attempt for its details. Drag along the time axis to zoom."
      actions={actions}
    >
      <div class="waterfall">
        <div class="legend" aria-hidden="true">
          {Object.entries({
            'bar good': 'Succeeded',
            'bar warning': 'Failed',
            'bar critical': 'Failed and gave up',
            wait: 'Wait',
          }).map(([look, meaning]) => (
            <span key={look}>
              <span class={look} /> {meaning}
            </span>
          ))}
        </div>
        <Axis origin={whole.start} view={view} onZoom={zoomTo} />
        <ol ref={list} onKeyDown={moveFocus}>
          {rows.map((row) => (
            <li key={row.key} class={`${row.kind}-row`}>
              <button
                type="button"
                class="waterfall-line"
                tabIndex={row === tabStop ? 0 : -1}
                aria-expanded={row.kind === 'call' ? !row.closed : row.key === selected}
                aria-current={row.key === selected}
                onClick={() => activate(row)}
              >
                <Label row={row} />
                <Track row={row} view={view} />
              </button>
              {row.kind === 'attempt' && row.key === selected && (
                <Details
                  row={row}
                  onZoom={() => zoomTo({ start: row.start - (row.attempt.backoffMs ?? 0), end: row.end })}
                />
              )}
            </li>
          ))}
        </ol>
      </div>
    </Panel>
  )
}
