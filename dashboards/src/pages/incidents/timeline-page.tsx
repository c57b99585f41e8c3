import type { VNode } from 'preact'
import type { Timeline } from '../../../../analytics/incidents/schema.ts'
import { Notice } from '../../components/badge.tsx'
import { Filters } from '../../components/filters.tsx'
import { Loaded } from '../../components/panel.tsx'
import { Page } from '../../shell/page.tsx'
import { link } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { useFilter, useRange } from '../../state/view.ts'
import { IncidentMap } from '../map/incident-map.tsx'
import { EventCharts, EventList } from './events.tsx'
import { Examples } from './examples.tsx'
import { ImpactStats, OriginAndChain } from './impact.tsx'

export function TimelinePage(): VNode {
  const range = useRange()
  const filter = useFilter()
  const query = useQuery<Timeline>('/timeline', { ...range, ...filter }, { freshForMs: 30_000 })
  return (
    <Page
      title="Timeline"
      parent={{ label: 'Incidents', href: link('/incidents') }}
      subtitle="What happened in any stretch of time, with or without an alert."
      range={range}
      readsAttempts
    >
      <Filters range={range} />
      <Loaded query={query} height={420}>
        {({ from, to, impact, chart, events, sequences, truncated }) => (
          <>
            {truncated && (
              <Notice>
                This range has more outages than are told of here. Narrow the range or the filter to see them.
              </Notice>
            )}
            <ImpactStats impact={impact} />
            <EventCharts chart={chart} events={events} />
            <IncidentMap impact={impact} range={range} />
            <div class="columns">
              <EventList events={events} origin={events[0]?.time ?? from} />
              <div class="stack">
                <OriginAndChain impact={impact} range={range} />
                <Examples sequences={sequences} impact={impact} scope={{ ...filter, from, to }} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  )
}
