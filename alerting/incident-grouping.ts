import { CallGraph, type Link } from '../model/call-graph.ts'
import { DisjointSets } from '../model/disjoint-sets.ts'
import { distinct, groupBy } from '../model/lists.ts'
import { dependencyKey, edgeKey } from '../model/series.ts'
import { likelyOrigin } from './origin.ts'
import { type AlertRecord, derivedId, firedAtOf, incidentIdOf, isFiring } from './record.ts'

/** The alerts of each incident, by its ID, in the order they fired. */
export function byIncident(alerts: Iterable<AlertRecord>): Map<string, AlertRecord[]> {
  const fired = [...alerts].filter((alert) => alert.incidentIds.length > 0)
  return groupBy(
    fired.sort((a, b) => firedAtOf(a) - firedAtOf(b) || a.startsAt - b.startsAt || a.id.localeCompare(b.id)),
    incidentIdOf,
  )
}

/** Whether knowing the nested calls could join any of these alerts. */
export function couldBeLinked(alerts: readonly AlertRecord[]): boolean {
  return [...groupBy(alerts, (alert) => alert.environment).values()].some(
    (own) => new Set(own.map((alert) => incidentIdOf(alert) || dependencyKey(alert))).size > 1,
  )
}

export function isInIncident(alert: AlertRecord): boolean {
  return alert.state === 'firing' || alert.state === 'resolved'
}

/**
 * Gives each alert that has fired an incident. Alerts that overlap in time share one if they share a dependency, or if
 * their calls are nested. When that joins two incidents, the older keeps its ID and the other's ID leads to it.
 *
 * @param arrivals The alerts that are new to the rest. Late spans may show that they overlap some that have ended.
 */
export function assignIncidents(
  alerts: readonly AlertRecord[],
  links: readonly Link[],
  arrivals: readonly AlertRecord[],
): void {
  const members = alerts.filter(isInIncident)
  const graph = new CallGraph(links, members)
  const edges = [...groupBy(members, edgeKey)]
  const beneath = new Map(edges.map(([key, [alert]]) => [key, graph.beneath(alert as AlertRecord)]))
  const sets = new DisjointSets<string>()
  for (const alert of members) if (incidentIdOf(alert)) sets.join(alert.id, `incident ${incidentIdOf(alert)}`)

  const firing = members.filter(isFiring)
  const firingEdges = new Set(firing.map(edgeKey))
  for (const alert of firing) {
    sets.join(alert.id, dependencyKey(alert))
    sets.join(alert.id, `edge ${edgeKey(alert)}`)
  }
  for (const edge of firingEdges) {
    for (const inner of beneath.get(edge) ?? []) if (firingEdges.has(inner)) sets.join(`edge ${edge}`, `edge ${inner}`)
  }

  const keyed = members.map((alert) => ({ alert, edge: edgeKey(alert), dependency: dependencyKey(alert) }))
  const ended = keyed.filter(({ alert }) => !isFiring(alert))
  const arrived = new Set(arrivals)
  for (const one of keyed.filter(({ alert }) => arrived.has(alert))) {
    for (const other of isFiring(one.alert) ? ended : keyed) {
      if (!overlap(one.alert, other.alert)) continue
      const nested = beneath.get(one.edge)?.has(other.edge) || beneath.get(other.edge)?.has(one.edge)
      if (nested || one.dependency === other.dependency) sets.join(one.alert.id, other.alert.id)
    }
  }

  for (const group of groupBy(members, (alert) => sets.find(alert.id)).values()) {
    group.sort((a, b) => firedAtOf(a) - firedAtOf(b) || a.id.localeCompare(b.id))
    const known = distinct(group.flatMap((alert) => alert.incidentIds))
    const incidentIds = known.length > 0 ? known : [derivedId(group[0] as AlertRecord, 'incident')]
    const changing = group.some((alert) => isFiring(alert) || arrived.has(alert))
    const origin = changing ? likelyOrigin(group, beneath, links) : group[0]?.origin
    for (const alert of group) Object.assign(alert, { incidentIds, origin })
  }
}

function overlap(one: AlertRecord, other: AlertRecord): boolean {
  return one.startsAt < (other.endsAt ?? Infinity) && other.startsAt < (one.endsAt ?? Infinity)
}
