import type { VNode } from 'preact'
import type { Coverage } from '../../../../api/routes/coverage.ts'
import { Badge } from '../../components/badge.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { type Column, PagedTable } from '../../components/table.tsx'
import { Time } from '../../components/time.tsx'
import { useQuery } from '../../state/use-query.ts'

type Row = Coverage['services'][number]

function Requests({ watched }: { watched: boolean | null }): VNode {
  if (watched === null) return <Badge>Unknown</Badge>
  return watched ? <Badge tone="good">Watched</Badge> : <Badge tone="warning">Not watched</Badge>
}

const COLUMNS: Column<Row>[] = [
  {
    label: 'Service',
    cell: (row) => (
      <>
        <bdi>{row.service}</bdi> <bdi class="hint">{row.environment}</bdi>
      </>
    ),
  },
  { label: 'HTTP requests', cell: (row) => <Requests watched={row.watchesRequests} /> },
  { label: 'Libraries missed', cell: (row) => row.missedLibraries.join(', ') || 'None' },
  { label: 'Libraries hooked', minor: true, cell: (row) => row.hookedLibraries.join(', ') || 'None' },
  { label: 'SDK', minor: true, cell: (row) => row.sdkVersions.join(', ') },
  { label: 'Last heard', minor: true, cell: (row) => <Time at={row.lastSeen} /> },
]

const blindSpots = (row: Row): number => row.missedLibraries.length + Number(row.watchesRequests === false)

export function CoveragePanel(): VNode {
  const query = useQuery<Coverage>('/coverage')
  return (
    <Panel
      title="What is watched"
      hint="Services with a blind spot come first. A missed library's HTTP retries are still seen where requests are watched."
    >
      <Loaded query={query}>
        {({ services }) =>
          services.length === 0 ? (
            <Empty>No service has reported through the Node SDK.</Empty>
          ) : (
            <PagedTable
              label="What is watched"
              columns={COLUMNS}
              rows={services.toSorted((a, b) => blindSpots(b) - blindSpots(a))}
              rowKey={(row) => JSON.stringify([row.environment, row.service])}
            />
          )
        }
      </Loaded>
    </Panel>
  )
}
