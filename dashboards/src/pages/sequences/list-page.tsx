import type { VNode } from 'preact'
import type { Sequences } from '../../../../analytics/sequences/schema.ts'
import { CsvLink } from '../../components/csv-link.tsx'
import { Filters } from '../../components/filters.tsx'
import { Choice } from '../../components/form.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { Page } from '../../shell/page.tsx'
import { FIRST_PAGE, setParams, usePageUrl } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { useAttemptFilter, useRange } from '../../state/view.ts'
import { CursorPager } from './cursor-pager.tsx'
import { SequenceTable } from './sequence-table.tsx'

const CHOICES = {
  outcome: {
    label: 'Outcome',
    options: { success: 'Recovered', gave_up: 'Gave up', retry: 'Unfinished', failure: 'Failed, ending unknown' },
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
  const { params } = usePageUrl()
  const { outcome, errorClass, cursor, before } = params
  const question = { ...range, ...useAttemptFilter(), outcome, errorClass, order: 'newest', cursor, before }
  const query = useQuery<Sequences>('/sequences', { ...question, limit: 50 })
  const download = (
    <CsvLink path="/sequences" params={{ ...question, limit: 1000 }} title="Up to 1,000 calls, from this page on" />
  )
  return (
    <Page
      title="Sequences"
      subtitle="Paste a correlation or trace ID anywhere to see its waterfall."
      range={range}
      readsAttempts
    >
      <Filters range={range} versions own={Object.keys(CHOICES)}>
        {Object.entries(CHOICES).map(([name, { label, options }]) => (
          <Choice
            key={name}
            label={label}
            value={params[name] ?? ''}
            options={[['', 'All'], ...Object.entries(options)]}
            onChange={(value) => setParams({ [name]: value || undefined, ...FIRST_PAGE })}
          />
        ))}
      </Filters>
      <Panel title="Calls that were retried or failed" hint="Newest first." actions={download}>
        <Loaded query={query} height={320}>
          {(page) => (
            <>
              {page.sequences.length > 0 ? (
                <SequenceTable sequences={page.sequences} />
              ) : (
                <Empty>
                  {page.nextCursor
                    ? 'None of the latest calls match. Older ones may.'
                    : 'No call matches in this range.'}
                </Empty>
              )}
              <CursorPager page={page} labels={['Newest', 'Newer', 'Older']} />
            </>
          )}
        </Loaded>
      </Panel>
    </Page>
  )
}
