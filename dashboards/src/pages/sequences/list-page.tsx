import type { VNode } from 'preact'
import type { Sequences } from '../../../../analytics/sequences/schema.ts'
import { Filters } from '../../components/filters.tsx'
import { Choice } from '../../components/form.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { Page } from '../../shell/page.tsx'
import { setParams, usePlace } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { useFilter, useRange } from '../../state/view.ts'
import { CursorPager } from './cursor-pager.tsx'
import { SequenceTable } from './sequence-table.tsx'

const CHOICES = {
  outcome: {
    label: 'Outcome',
    options: { success: 'Recovered', gave_up: 'Gave up', retry: 'Unfinished', failure: 'Failed, sequel unknown' },
  },
  errorClass: {
    label: 'Error class',
    options: {
      transient: 'Transient',
      timeout: 'Timeout',
      throttle: 'Throttle',
      permanent: 'Permanent',
      unknown: 'Unknown',
    },
  },
}

export function SequenceListPage(): VNode {
  const range = useRange()
  const { params } = usePlace()
  const { outcome, errorClass, cursor } = params
  const query = useQuery<Sequences>('/sequences', {
    ...range,
    ...useFilter(),
    outcome,
    errorClass,
    cursor,
    order: 'newest',
    limit: 50,
  })
  return (
    <Page title="Sequences" subtitle="Paste a correlation or trace ID anywhere to see its waterfall." range={range}>
      <Filters range={range}>
        {Object.entries(CHOICES).map(([name, { label, options }]) => (
          <Choice
            key={name}
            label={label}
            value={params[name] ?? ''}
            options={[['', 'All'], ...Object.entries(options)]}
            onChange={(value) => setParams({ [name]: value || undefined, cursor: undefined })}
          />
        ))}
      </Filters>
      <Panel title="Calls that were retried or failed" hint="Newest first.">
        <Loaded query={query} height={320}>
          {({ sequences, nextCursor }) => (
            <>
              {sequences.length > 0 ? (
                <SequenceTable sequences={sequences} />
              ) : (
                <Empty>
                  {nextCursor ? 'None of the latest calls match. Older ones may.' : 'No call matches in this range.'}
                </Empty>
              )}
              <CursorPager nextCursor={nextCursor} first="Newest" next="Older" />
            </>
          )}
        </Loaded>
      </Panel>
    </Page>
  )
}
