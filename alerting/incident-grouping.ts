import { CallGraph, type Link } from '../model/call-graph.ts'
import { groupBy } from '../model/lists.ts'
import { dependencyKey, edgeKey } from '../model/series.ts'
import { stableId } from '../model/stable-id.ts'
import { type AlertRecord, firedAtOf, incidentIdOf, isFiring } from './record.ts'

/** The alerts of each incident, by its ID, in the order they fired. */
export function byIncident(alerts: Iterable<AlertRecord>): Map<string, AlertRecord[]> {
  const fired = [...alerts].filter((alert) => alert.incidentIds.length > 0)
  return groupBy(
    fired.sort((a, b) => firedAtOf(a) - firedAtOf(b) || a.startsAt - b.startsAt || a.id.localeCompare(b.id)),
    incidentIdOf,
  )
}

/** Whether knowing the nested calls could join any of the firing alerts. */
export function couldBeLinked(alerts: readonly AlertRecord[]): boolean {
  return [...groupBy(alerts.filter(isFiring), (alert) => alert.environment).values()].some(
    (firing) => new Set(firing.map((alert) => incidentIdOf(alert) || dependencyKey(alert))).size > 1,
  )
}

/**
 * Gives each firing alert an incident. Alerts that fire at the same time and share a dependency, or whose calls are
 * nested, share one. When that joins two incidents, the older keeps its ID and the other's ID leads to it.
 */
export function assignIncidents(alerts: readonly AlertRecord[], links: readonly Link[]): void {
  const firing = alerts.filter(isFiring)
  const members = [...firing, ...alerts.filter((alert) => alert.state === 'resolved')]
  const sets = new DisjointSets()
  for (const alert of members) if (incidentIdOf(alert)) sets.join(alert.id, `incident ${incidentIdOf(alert)}`)
  for (const alert of firing) {
    sets.join(alert.id, dependencyKey(alert))
    sets.join(alert.id, `edge ${edgeKey(alert)}`)
  }
  const graph = new CallGraph(links, firing)
  const edges = new Map(firing.map((alert) => [edgeKey(alert), alert]))
  for (const alert of edges.values()) {
    for (const inner of graph.beneath(alert)) if (edges.has(inner)) sets.join(alert.id, `edge ${inner}`)
  }

  for (const group of groupBy(members, (alert) => sets.find(alert.id)).values()) {
    group.sort((a, b) => firedAtOf(a) - firedAtOf(b) || a.id.localeCompare(b.id))
    const known = [...new Set(group.flatMap((alert) => alert.incidentIds))]
    const ids = known.length > 0 ? known : [stableId('incident', group[0]?.id ?? '')]
    for (const alert of group) alert.incidentIds = ids
  }
}

class DisjointSets {
  readonly #parents = new Map<string, string>()

  find(item: string): string {
    let root = item
    for (let parent = this.#parents.get(root); parent !== undefined; parent = this.#parents.get(root)) root = parent
    if (root !== item) this.#parents.set(item, root)
    return root
  }

  join(one: string, other: string): void {
    const [root, otherRoot] = [this.find(one), this.find(other)]
    if (root !== otherRoot) this.#parents.set(root, otherRoot)
  }
}
