import type { VNode } from 'preact'
import { durationOf } from '../../../../analytics/incidents/duration.ts'
import type { Incident } from '../../../../analytics/incidents/schema.ts'
import { formatCount } from '../../../../model/numbers.ts'
import { seriesText } from '../../../../model/words.ts'
import { Advice } from '../../components/advice.tsx'
import { Notice } from '../../components/badge.tsx'
import { CopyButton } from '../../components/copy.tsx'
import { Loaded, Panel } from '../../components/panel.tsx'
import { SeriesLink } from '../../components/series-name.tsx'
import { usePage } from '../../components/table.tsx'
import { lasted, Time } from '../../components/time.tsx'
import { Page } from '../../shell/page.tsx'
import { absoluteRange, parseTime } from '../../state/range.ts'
import { link, linkHere, usePageUrl } from '../../state/url.ts'
import { type Query, useQuery } from '../../state/use-query.ts'
import { AlertItems } from '../alerts/alert-list.tsx'
import { IncidentMap } from '../map/incident-map.tsx'
import { EventCharts, EventList, extentOf } from './events.tsx'
import { Examples } from './examples.tsx'
import { ImpactStats, OriginAndChain } from './impact.tsx'
import { durationText, IncidentState } from './incidents-page.tsx'
import { Notes } from './notes.tsx'

function Report({ id, query }: { id: string; query: Query<string> }): VNode {
  const actions = query.data && (
    <a class="button" href={`/api/v1/incidents/${id}/report.md`} download={`incident-${id}.md`}>
      Download
    </a>
  )
  return (
    <Panel title="Post-mortem report" hint="All of this page as Markdown, ready to paste." actions={actions}>
      <Loaded query={query} height={26}>
        {(report) => (
          <details>
            <summary>Show the report</summary>
            <div class="code-block">
              <pre>{report}</pre>
            </div>
          </details>
        )}
      </Loaded>
    </Panel>
  )
}

function IncidentBody({ incident }: { incident: Incident }): VNode {
  const { from = '', to = '' } = usePageUrl().params
  const asked = { from: parseTime(from, 'utc'), to: parseTime(to, 'utc') }
  const zoom = asked.from < asked.to ? asked : undefined
  const onset = Date.parse(incident.startsAt)
  const during = { from: onset, to: onset + (durationOf(incident) ?? Date.now() - onset) }
  const extent = extentOf(incident.chart) ?? during
  const range = { ...absoluteRange(extent.from, extent.to), ...(!incident.endsAt && { to: 'now' }) }
  const { environment, dependencies } = incident
  const alerts = usePage(incident.alerts, 'alertPage')
  return (
    <>
      <ImpactStats impact={incident.impact} />
      {zoom && (
        <Notice>
          The charts are zoomed in. <a href={linkHere({ from: undefined, to: undefined })}>Show the whole incident</a>
        </Notice>
      )}
      <EventCharts
        chart={incident.chart}
        events={incident.events}
        zoom={zoom}
        bands={{ label: 'Incident', colour: 'amber', spans: [during] }}
      />
      <IncidentMap impact={incident.impact} range={range} />
      <div class="columns">
        <EventList events={incident.events} origin={incident.startsAt} />
        <div class="stack">
          <OriginAndChain impact={incident.impact} range={range} />
          <Examples
            sequences={incident.sequences}
            impact={incident.impact}
            scope={{ ...range, environment, ...(dependencies.length === 1 && { dependency: dependencies[0] }) }}
          />
          <Notes incident={incident} />
        </div>
      </div>
      {incident.findings.length > 0 && (
        <Panel title="What made it worse">
          <ul class="items">
            {incident.findings.map((finding) => (
              <li key={finding.kind + seriesText(finding)} class="stack tight">
                <SeriesLink of={{ environment: incident.environment, ...finding }} range={range} />
                <p>{finding.summary}</p>
                <Advice text={finding.advice} />
              </li>
            ))}
          </ul>
        </Panel>
      )}
      <Panel title={`Alerts (${formatCount(incident.alerts.length)})`}>
        <AlertItems alerts={alerts.shown} linked={false} />
        {alerts.pager}
      </Panel>
    </>
  )
}

export function IncidentPage({ id }: { id: string }): VNode {
  const query = useQuery<Incident>(`/incidents/${id}`)
  const incident = query.data
  const report = useQuery<string>(incident && `/incidents/${id}/report.md`)
  const subtitle = incident && (
    <div class="row">
      <IncidentState incident={incident} />
      <span>
        Began <Time at={incident.startsAt} /> · {durationOf(incident) !== null && 'lasted '}
        {durationText(incident)}
        {incident.past
          ? ' · found after it had ended'
          : ` · first alert after ${lasted({ startsAt: incident.startsAt, endsAt: incident.alertedAt })}`}
        {incident.environment && ` · ${incident.environment}`}
      </span>
    </div>
  )
  const parent = { label: 'Incidents', href: link('/incidents', { from: undefined, to: undefined }) }
  return (
    <Page
      title={incident?.title ?? 'Incident'}
      parent={parent}
      subtitle={subtitle}
      actions={report.data && <CopyButton text={report.data} label="Copy report" />}
    >
      <Loaded query={query} height={420}>
        {(loaded) => (
          <>
            <IncidentBody incident={loaded} />
            <Report id={id} query={report} />
          </>
        )}
      </Loaded>
    </Page>
  )
}
