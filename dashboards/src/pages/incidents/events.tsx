import type { VNode } from 'preact'
import type { Chart, EventKind, TimelineEvent } from '../../../../analytics/incidents/schema.ts'
import { formatCompact, formatCount, formatDuration, formatPercent } from '../../../../model/numbers.ts'
import type { Bands } from '../../chart/model.ts'
import { TimeChart } from '../../chart/time-chart.tsx'
import type { Tone } from '../../components/badge.tsx'
import { Empty, Panel } from '../../components/panel.tsx'
import { Time } from '../../components/time.tsx'
import { formatTime } from '../../format/time.ts'
import { useZone } from '../../state/view.ts'
import { toEntries } from './arrange.ts'

const KINDS: Record<EventKind, [label: string, tone: Tone]> = {
  ongoing: ['Already going on', 'critical'],
  deploy: ['Deploy', 'info'],
  first_failure: ['Failures began', 'warning'],
  retries_began: ['Retries began', 'warning'],
  peak: ['Peak', 'warning'],
  quota_low: ['Quota low', 'warning'],
  quota_exhausted: ['Quota exhausted', 'critical'],
  first_give_up: ['Calls gave up', 'critical'],
  alert_firing: ['Alert', 'critical'],
  alert_resolved: ['Alert resolved', 'good'],
  notification: ['Notification', 'neutral'],
  recovery: ['Recovery', 'good'],
  note: ['Note', 'info'],
}

/** From the first step's start to the last step's end. */
export function extentOf({ points, stepMs }: Chart): { from: number; to: number } | undefined {
  const [first, last] = [points[0], points.at(-1)]
  return first && last && { from: Date.parse(first.time), to: Date.parse(last.time) + stepMs }
}

interface EventChartsProps {
  chart: Chart
  events: TimelineEvent[]
  zoom?: { from: number; to: number }
  bands?: Bands
}

export function EventCharts({ chart, events, zoom, bands }: EventChartsProps): VNode {
  const { points, stepMs } = chart
  const extent = zoom ?? extentOf(chart)
  const shared = extent && { ...extent, bands, times: points.map((point) => Date.parse(point.time)) }
  const markers = toEntries(events).map(({ time, text }, index) => ({
    time: Date.parse(time),
    tag: `${index + 1}`,
    text,
  }))
  return (
    <Panel
      title="What happened"
      hint={`Numbered flags are the events of the timeline. Counts are per ${formatDuration(stepMs)}.`}
    >
      {shared ? (
        <>
          <TimeChart
            label="Retry rate and error rate"
            height={210}
            model={{
              ...shared,
              markers,
              format: formatPercent,
              softMax: 0.05,
              max: 1,
              lines: [
                { label: 'Retry rate', colour: 'blue', values: points.map((point) => point.retryRate) },
                { label: 'Error rate', colour: 'red', values: points.map((point) => point.errorRate) },
              ],
            }}
          />
          <TimeChart
            label="Attempts, retries and failed calls"
            height={130}
            model={{
              ...shared,
              format: formatCount,
              formatAxis: formatCompact,
              wholeNumbers: true,
              lines: [
                { label: 'Attempts', colour: 'grey', values: points.map((point) => point.attempts) },
                { label: 'Retries', colour: 'blue', values: points.map((point) => point.retries) },
                { label: 'Failed calls', colour: 'red', values: points.map((point) => point.failed) },
              ],
            }}
          />
        </>
      ) : (
        <Empty>There are no figures to draw.</Empty>
      )}
    </Panel>
  )
}

export function EventList({ events, origin }: { events: TimelineEvent[]; origin: string }): VNode {
  const zone = useZone()
  const oneDay = new Set(events.map((event) => formatTime(event.time, zone).slice(0, 10))).size === 1
  return (
    <Panel title="Timeline">
      {events.length === 0 && <Empty>Nothing out of the ordinary happened.</Empty>}
      <ol>
        {toEntries(events).map((event, index) => {
          const [label, tone] = KINDS[event.kind]
          const seconds = Math.round((Date.parse(event.time) - Date.parse(origin)) / 1000)
          return (
            <li key={index} class={`event ${tone}`}>
              <span class="event-number">{index + 1}</span>
              <Time at={event.time} clock={oneDay} />
              <div>
                <span class="toned">
                  {label}
                  {event.kind === 'peak' && event.dependency && ` at ${event.dependency}`}
                </span>{' '}
                {seconds !== 0 && (
                  <span class="hint">
                    {seconds < 0 ? '−' : '+'}
                    {formatDuration(Math.abs(seconds) * 1000)}
                  </span>
                )}
                <p>{event.text}</p>
                {event.followers.length > 0 && (
                  <details>
                    <summary>and {event.followers.length} more</summary>
                    {event.followers.map(({ time, text }) => (
                      <p key={time + text}>
                        <span class="hint">
                          <Time at={time} clock={oneDay} />
                        </span>{' '}
                        {text}
                      </p>
                    ))}
                  </details>
                )}
              </div>
            </li>
          )
        })}
      </ol>
    </Panel>
  )
}
