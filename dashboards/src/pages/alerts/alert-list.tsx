import type { VNode } from 'preact'
import type { Alert } from '../../../../alerting/schema.ts'
import { exactPattern } from '../../../../model/patterns.ts'
import { Badge, SeverityBadge } from '../../components/badge.tsx'
import { lasted, Time } from '../../components/time.tsx'
import { incidentLink } from '../../state/links.ts'
import { absoluteRange, type Range } from '../../state/range.ts'
import { useService } from '../../state/service.ts'
import { link } from '../../state/url.ts'
import { filterOf } from '../../state/view.ts'

const MARGIN_MS = 600_000

/** The range in force may miss an alert that has ended. */
function rangeAround({ startsAt, endsAt }: Alert): Range | undefined {
  if (!endsAt) return undefined
  return absoluteRange(Date.parse(startsAt) - MARGIN_MS, Math.min(Date.now(), Date.parse(endsAt) + MARGIN_MS))
}

/** A star in one of its names must not silence other series. */
function silenceLink(alert: Alert): string {
  const names = Object.entries({ rule: alert.rule, ...filterOf(alert) })
  return link('/alerts/silences', Object.fromEntries(names.map(([key, name]) => [key, exactPattern(name)])))
}

function StateBadge({ alert }: { alert: Alert }): VNode {
  if (alert.state === 'firing') return <SeverityBadge severity={alert.severity} />
  if (alert.state === 'pending') return <Badge icon="clock">Pending</Badge>
  if (alert.past) return <Badge icon="clock">Found late</Badge>
  if (alert.resolution === 'no_data') return <Badge icon="help">No data</Badge>
  return alert.resolution === 'rule_removed' ? <Badge>No longer watched</Badge> : <Badge tone="good">Resolved</Badge>
}

function AlertItem({ alert, linked }: { alert: Alert; linked: boolean }): VNode {
  const open = alert.state !== 'resolved'
  const { readOnly } = useService()
  return (
    <li class="item">
      <StateBadge alert={alert} />
      <div class="item-text">
        {linked && alert.incidentId ? (
          <a class="item-title" href={incidentLink(alert.incidentId)}>
            {alert.summary}
          </a>
        ) : (
          <span class="item-title">{alert.summary}</span>
        )}
        <div class="hint clamp">
          {alert.rule}
          {alert.team && ` · team ${alert.team}`} · from <Time at={alert.startsAt} /> for {lasted(alert)}
          {alert.leadingError && ` · ${alert.leadingError}`}
        </div>
        {alert.note && <div class="hint">{alert.note}</div>}
      </div>
      {open && alert.noData && <Badge icon="help">No data</Badge>}
      <a class="button" href={link('/series', { ...filterOf(alert), ...rangeAround(alert) })}>
        Series
      </a>
      {open && alert.silencedBy.length > 0 && <Badge icon="muted">Silenced</Badge>}
      {open && !readOnly && alert.silencedBy.length === 0 && (
        <a class="button" href={silenceLink(alert)}>
          Silence
        </a>
      )}
    </li>
  )
}

/** `linked` leads from each alert to its incident. */
export function AlertItems({ alerts, linked = true }: { alerts: Alert[]; linked?: boolean }): VNode {
  return (
    <ul class="items">
      {alerts.map((alert) => (
        <AlertItem key={alert.id} alert={alert} linked={linked} />
      ))}
    </ul>
  )
}
