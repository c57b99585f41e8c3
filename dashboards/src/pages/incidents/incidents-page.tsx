import type { VNode } from 'preact'
import { durationOf } from '../../../../analytics/incidents/duration.ts'
import type { Impact, IncidentList, IncidentSummary } from '../../../../analytics/incidents/schema.ts'
import { countOf, formatCount, formatElapsed, formatFailed, NO_VALUE } from '../../../../model/numbers.ts'
import { shownName } from '../../../../model/words.ts'
import { Badge, Notice } from '../../components/badge.tsx'
import { Filters } from '../../components/filters.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { type Column, PagedTable } from '../../components/table.tsx'
import { lasted, Time } from '../../components/time.tsx'
import { Page } from '../../shell/page.tsx'
import { incidentLink } from '../../state/links.ts'
import { link } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { useFilter, useRange } from '../../state/view.ts'
import { formatExtraLoad } from './impact.tsx'

export function IncidentState({ incident }: { incident: IncidentSummary }): VNode {
  return (
    <>
      {incident.state === 'open' ? (
        <Badge tone={incident.severity}>Open, {incident.severity}</Badge>
      ) : (
        <Badge tone={incident.recovered ? 'good' : 'neutral'}>
          {incident.recovered ? 'Resolved' : 'Closed, no recovery seen'}
        </Badge>
      )}
      {incident.past && <Badge icon="clock">Found late</Badge>}
    </>
  )
}

/** Such as `40 s`, or `3 min so far`. */
export function durationText(incident: IncidentSummary): string {
  const ms = durationOf(incident)
  return ms === null ? `${lasted({ startsAt: incident.startsAt })} so far` : formatElapsed(ms)
}

function onceKnown(cell: (impact: Impact) => string): Column<IncidentSummary>['cell'] {
  return ({ impact }) => (impact.calls === null ? <span class="hint">not yet known</span> : cell(impact))
}

const COLUMNS: Column<IncidentSummary>[] = [
  {
    label: 'Incident',
    cell: (incident) => (
      <>
        <div class="row">
          <a class="item-title" href={incidentLink(incident.id)}>
            {incident.title}
          </a>
          <IncidentState incident={incident} />
        </div>
        <div class="hint clamp">
          <Time at={incident.startsAt} /> · {countOf(incident.alertCount, 'alert')} · {incident.services.join(', ')}
        </div>
      </>
    ),
  },
  {
    label: 'Likely origin',
    minor: true,
    cell: onceKnown(({ origin }) => (origin ? shownName(origin.dependency) : NO_VALUE)),
  },
  { label: 'Duration', numeric: true, cell: durationText },
  { label: 'Extra load', numeric: true, minor: true, cell: onceKnown((impact) => formatExtraLoad(impact.extraLoad)) },
  { label: 'Recovered', numeric: true, minor: true, cell: onceKnown((impact) => formatCount(impact.recovered)) },
  { label: 'Failed', numeric: true, cell: onceKnown(formatFailed) },
]

export function IncidentsPage(): VNode {
  const range = useRange({ from: 'now-30d', to: 'now' })
  const filter = useFilter()
  const query = useQuery<IncidentList>('/incidents', { ...range, ...filter })
  return (
    <Page title="Incidents" subtitle="Alerts that overlap in time and share a cause are one incident." range={range}>
      <Filters range={range} />
      <Panel title="Newest first" actions={<a href={link('/timeline', filter)}>Timeline of any range</a>}>
        <Loaded query={query}>
          {({ incidents, truncated }) => (
            <>
              {truncated && <Notice>There are older incidents than these. Narrow the range to see them.</Notice>}
              {incidents.length === 0 ? (
                <Empty>There was no incident in this range.</Empty>
              ) : (
                <PagedTable label="Incidents" columns={COLUMNS} rows={incidents} rowKey={(incident) => incident.id} />
              )}
            </>
          )}
        </Loaded>
      </Panel>
    </Page>
  )
}
