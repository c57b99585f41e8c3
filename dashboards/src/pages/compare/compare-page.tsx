import type { VNode } from 'preact'
import type { Comparison } from '../../../../analytics/compare/schema.ts'
import type { Versions } from '../../../../api/routes/versions.ts'
import { distinct } from '../../../../model/lists.ts'
import { TeamFilter } from '../../components/filters.tsx'
import { Field, Form } from '../../components/form.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { type Column, PagedTable } from '../../components/table.tsx'
import { Time } from '../../components/time.tsx'
import { Page } from '../../shell/page.tsx'
import { linkHere, setParams, usePageUrl } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { ComparisonView } from './comparison.tsx'

type Release = Versions['versions'][number]

const COLUMNS: Column<Release>[] = [
  {
    label: 'Release',
    cell: ({ environment, service, version, previous }) => {
      const query = { service, baseline: previous, candidate: version, environment: environment || undefined }
      return (
        <>
          <a href={linkHere({ ...query, from: undefined, to: undefined, releasePage: undefined })}>
            {service} {version}
          </a>{' '}
          <span class="hint">{environment}</span>
        </>
      )
    },
  },
  { label: 'After', cell: ({ previous }) => previous },
  { label: 'First seen', cell: ({ firstSeen }) => <Time at={firstSeen} /> },
]

function Suggestions({ id, values }: { id: string; values: string[] }): VNode {
  return (
    <datalist id={id}>
      {distinct(values).map((value) => (
        <option key={value} value={value} />
      ))}
    </datalist>
  )
}

export function ComparePage(): VNode {
  const { service, baseline, candidate, environment, team, from, to } = usePageUrl().params
  const asked = { service, baseline, candidate, environment }
  const isAsked = Boolean(service && baseline && candidate)
  const query = useQuery<Comparison>(isAsked ? '/compare' : undefined, { ...asked, from, to }, { freshForMs: 30_000 })
  const versions = useQuery<Versions>('/versions', { from: 'now-30d', team }, { freshForMs: 30_000 })
  const releases = versions.data?.versions.filter(({ previous }) => previous !== '').reverse() ?? []
  const own = releases.filter((release) => !service || release.service === service)
  const start = from ?? query.data?.from
  return (
    <Page
      title="Releases"
      subtitle="Whether a new version of a service retries or fails more than the one before."
      range={isAsked && start ? { from: start, to: to ?? 'now' } : undefined}
    >
      <Form key={JSON.stringify(asked)} onSubmit={(values) => setParams({ ...values, page: undefined })}>
        <Field label="Service" name="service" list="services" required defaultValue={service} />
        <Field label="Baseline" name="baseline" list="versions" required defaultValue={baseline} />
        <Field label="Candidate" name="candidate" list="versions" required defaultValue={candidate} />
        <Field label="Environment" name="environment" placeholder="All" defaultValue={environment} />
        <button type="submit">Compare</button>
        <Suggestions id="services" values={releases.map((release) => release.service)} />
        <Suggestions id="versions" values={own.flatMap(({ version, previous }) => [version, previous])} />
      </Form>
      {isAsked && (
        <Loaded query={query.loading ? { loading: true } : query} height={240}>
          {(comparison) => <ComparisonView comparison={comparison} stale={query.stale} />}
        </Loaded>
      )}
      <Panel
        title="Recent releases"
        hint="The last 30 days. Pick one to compare it with the version before it."
        actions={<TeamFilter />}
      >
        <Loaded query={versions}>
          {() =>
            own.length === 0 ? (
              <Empty>No new version has been seen. Versions come from the resource attribute service.version.</Empty>
            ) : (
              <PagedTable
                label="Recent releases"
                columns={COLUMNS}
                rows={own}
                pageParam="releasePage"
                rowKey={(release) => JSON.stringify(release)}
              />
            )
          }
        </Loaded>
      </Panel>
    </Page>
  )
}
