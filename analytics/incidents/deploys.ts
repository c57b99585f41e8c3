import { countOf } from '../../model/numbers.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { type NewVersion, readNewVersions } from '../../store/read/versions.ts'
import type { Description } from './describe.ts'
import { abridged, eventAt } from './events.ts'
import { edgesOf } from './outages.ts'
import type { TimelineEvent } from './schema.ts'

/** How long before an outage a new version is worth a mention. */
const BEFORE_MS = 30 * MINUTE_MS

/** New versions, before and during these outages, of the services that made the calls and of those that answered. */
export async function readDeploys(store: Store, outages: readonly Description[]): Promise<TimelineEvent[]> {
  const found = new Map<string, NewVersion>()
  for (const { outage, graph, onset, lastFailure } of outages) {
    const edges = edgesOf(outage)
    const services = new Set(edges.flatMap((edge) => [edge.service, graph.targetOf(edge) ?? edge.dependency]))
    const range = { from: onset - BEFORE_MS, to: lastFailure + MINUTE_MS }
    const versions = await readNewVersions(store.reads, range, { environment: outage[0].counts.series.environment })
    for (const one of versions) if (services.has(one.service)) found.set(JSON.stringify(one), one)
  }
  const events = [...found.values()].map(({ service, version, previous, firstSeen }) => {
    const text = previous ? `changed from version ${previous} to ${version}` : `changed to version ${version}`
    return eventAt(firstSeen, 'deploy', `${service} ${text}`, { service })
  })
  return abridged(events, (count) => `there had been ${countOf(count, 'more change')} of version`)
}
