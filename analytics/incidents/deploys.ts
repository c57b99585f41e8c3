import { distinct } from '../../model/lists.ts'
import { countOf } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { readRollbacks } from '../../store/read/rollbacks.ts'
import { readNewVersions } from '../../store/read/versions.ts'
import type { Description } from './describe.ts'
import { abridged, eventAt } from './events.ts'
import { edgesOf } from './outages.ts'
import type { TimelineEvent } from './schema.ts'

/** How long before an outage a change of version is worth a mention. */
const BEFORE_MS = 30 * MINUTE_MS

/** Changes of version, before and during these outages, in the services that made the calls and those that answered. */
export async function readDeploys(store: Store, outages: readonly Description[]): Promise<TimelineEvent[]> {
  const found = new Map<string, TimelineEvent>()
  const add = (time: number, service: string, change: string): void => {
    found.set(`${time} ${service} ${change}`, eventAt(time, 'deploy', `${service} changed ${change}`, { service }))
  }
  for (const { outage, graph, onset, lastFailure } of outages) {
    const { environment } = outage[0].counts.series
    const services = distinct(
      edgesOf(outage).flatMap((edge) => [edge.service, graph.targetOf(edge) ?? edge.dependency]),
    )
    const range = { from: onset - BEFORE_MS, to: lastFailure + MINUTE_MS }
    for (const { service, version, previous, firstSeen } of await readNewVersions(store.reads, range, {
      environment,
    })) {
      if (services.includes(service))
        add(firstSeen, service, previous ? `from version ${previous} to ${version}` : `to version ${version}`)
    }
    for (const end of endsOf(range)) {
      for (const { service, version, previous, time } of await readRollbacks(store.reads, end, environment, services)) {
        add(time, service, `back from version ${previous} to ${version}`)
      }
    }
  }
  return abridged([...found.values()], (count) => `there had been ${countOf(count, 'more change')} of version`)
}

/** Rollbacks show only in the attempts, and a long outage has too many of those to read its middle. */
function endsOf({ from, to }: Range): Range[] {
  if (to - from <= 4 * BEFORE_MS) return [{ from, to }]
  return [
    { from, to: from + 2 * BEFORE_MS },
    { from: to - 2 * BEFORE_MS, to },
  ]
}
