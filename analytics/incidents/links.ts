import type { Link } from '../../model/call-graph.ts'
import type { Range } from '../../model/range.ts'
import type { DependencyHosts } from '../../model/teams.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { readLinks } from '../../store/read/links.ts'
import { readTargets } from '../../store/read/targets.ts'
import { type Disturbance, overlaps } from './disturbances.ts'
import { byDependency, edgesOf, outageRange, sizeOf } from './outages.ts'

/** Nested calls are looked for in the first minutes of so many dependencies' trouble. */
const MAX_READS = 10
const READ_MS = 3 * MINUTE_MS

/** How these disturbances' edges lie beneath one another. */
export async function readLinksAmong(
  store: Store,
  disturbances: readonly Disturbance[],
  dependencies: readonly DependencyHosts[],
): Promise<Link[]> {
  const runs = byDependency(disturbances)
    .map((run) => ({ size: sizeOf(run), ...outageRange(run) }))
    .sort((a, b) => b.size - a.size)
  const reads: Range[] = []
  for (const { from } of runs) {
    const isRead = reads.some((read) => overlaps({ from, to: from + 1 }, { ...read, to: read.to - MINUTE_MS }))
    if (!isRead && reads.length < MAX_READS) reads.push({ from, to: from + READ_MS })
  }
  const edges = edgesOf(disturbances)
  const links: Link[][] = []
  for (const range of reads) {
    links.push(await readLinks(store.reads, range, await readTargets(store, { range, dependencies, edges })))
  }
  return links.flat()
}
