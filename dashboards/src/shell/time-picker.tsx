import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { Notice } from '../components/badge.tsx'
import { Field, Form, type FormValues } from '../components/form.tsx'
import { Icon, IconButton } from '../components/icon.tsx'
import { zoneName } from '../format/time.ts'
import {
  describeRange,
  editableTime,
  moveRange,
  parseRange,
  parseTime,
  type Range,
  TIME_EXAMPLES,
} from '../state/range.ts'
import { REFRESH_RATES, refreshNow, refreshRate } from '../state/refresh.ts'
import { FIRST_PAGE, setParams } from '../state/url.ts'
import { useZone } from '../state/view.ts'

const PRESETS = ['5m', '15m', '30m', '1h', '3h', '6h', '24h', '2d', '7d', '30d', '90d', '365d']

function setRange(range: Range): void {
  setParams({ ...range, ...FIRST_PAGE })
}

function CustomRange({ range, onPick }: { range: Range; onPick(range: Range): void }): VNode {
  const zone = useZone()
  const [error, setError] = useState<string>()
  const apply = ({ from = '', to = '' }: FormValues): void => {
    const [start, end] = parseRange({ from, to }, zone)
    const unread = (Number.isNaN(start) && 'From') || (Number.isNaN(end) && 'To')
    const forUrl = (text: string, at: number): string => (/^now\S*$/.test(text) ? text : new Date(at).toISOString())
    if (unread) setError(`${unread} is not a time. ${TIME_EXAMPLES}`)
    else if (start >= end) setError('From must be earlier than To.')
    else onPick({ from: forUrl(from, start), to: forUrl(from.split(' to ')[1] ?? to, end) })
  }
  const zoneAt = (end: string): string => zoneName(zone, parseTime(end, 'utc') || Date.now())
  return (
    <Form class="stack tight" onSubmit={apply}>
      <Field label={`From (${zoneAt(range.from)})`} name="from" defaultValue={editableTime(range.from, zone)} />
      <Field label={`To (${zoneAt(range.to)})`} name="to" defaultValue={editableTime(range.to, zone)} />
      {error && <Notice tone="critical">{error}</Notice>}
      <button type="submit" class="primary">
        Apply
      </button>
    </Form>
  )
}

export function TimePicker({ range }: { range: Range }): VNode {
  const zone = useZone()
  const menu = useRef<HTMLDialogElement>(null)
  const [openings, setOpenings] = useState(0)
  const pick = (picked: Range): void => {
    menu.current?.hidePopover()
    setRange(picked)
  }
  const opening = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    menu.current?.style.setProperty('top', `${currentTarget.getBoundingClientRect().bottom + scrollY + 6}px`)
    setOpenings(openings + 1)
  }
  return (
    <div class="button-group time-picker">
      <IconButton icon="left" label="Earlier" onClick={() => setRange(moveRange(range, -0.5, -0.5))} />
      <button
        type="button"
        popovertarget="time-menu"
        title="Change the time range"
        aria-keyshortcuts="t"
        onClick={opening}
      >
        <Icon name="clock" />
        <span>{describeRange(range, zone)}</span>
      </button>
      <dialog ref={menu} id="time-menu" popover="auto" aria-label="Time range">
        <div class="presets">
          {PRESETS.map((length) => {
            const preset = { from: `now-${length}`, to: 'now' }
            const current = preset.from === range.from && range.to === 'now'
            return (
              <button key={length} type="button" aria-current={current} onClick={() => pick(preset)}>
                {describeRange(preset, zone)}
              </button>
            )
          })}
        </div>
        <CustomRange key={openings} range={range} onPick={pick} />
      </dialog>
      <IconButton icon="right" label="Later" onClick={() => setRange(moveRange(range, 0.5, 0.5))} />
      <IconButton icon="zoomOut" label="Zoom out" onClick={() => setRange(moveRange(range, -0.5, 0.5))} />
    </div>
  )
}

export function ZoneAndRefresh(): VNode {
  const zone = useZone()
  return (
    <>
      <select
        aria-label="Time zone"
        value={zone}
        onChange={({ currentTarget }) =>
          setParams({ tz: currentTarget.value === 'utc' ? 'utc' : undefined }, 'replace')
        }
      >
        <option value="local">Local time</option>
        <option value="utc">UTC</option>
      </select>
      <div class="button-group">
        <IconButton icon="refresh" label="Refresh now" onClick={refreshNow} />
        <select
          aria-label="Live refresh"
          value={refreshRate()}
          onChange={({ currentTarget }) => setParams({ refresh: currentTarget.value }, 'replace')}
        >
          {Object.keys(REFRESH_RATES).map((rate) => (
            <option key={rate} value={rate}>
              {rate === 'off' ? 'Paused' : `Every ${rate}`}
            </option>
          ))}
        </select>
      </div>
    </>
  )
}
