import { incidentIdOf } from '../../alerting/record.ts'
import { alertCondition, alertTable } from '../../alerting/stored.ts'
import { CallGraph, clientEdge } from '../../model/call-graph.ts'
import { trouble } from '../../model/figures.ts'
import { groupBy } from '../../model/lists.ts'
import { resolveFilter } from '../../model/params.ts'
import { resolveRange } from '../../model/range.ts'
import { edgeKey, edgeOf, inFilter, type SeriesFilter } from '../../model/series.ts'
import { teamOf } from '../../model/teams.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { readLinks } from '../../store/read/links.ts'
import { readTargets } from '../../store/read/targets.ts'
import type { Config } from '../config.ts'
import { readRates } from '../rates/rates.ts'
import { amplificationAt, nodesOf } from './graph.ts'
import type { MapEdge, MapNode, MapQuery, ServiceMap } from './schema.ts'

/** Where names do not tell who answers, nested calls may. They are looked for this far back from the range's end. */
const NESTING_MS = 15 * MINUTE_MS

/** Who calls whom in a range. A filter chooses the edges, but changes none of their targets or chains. */
export async function readMap(store: Store, query: MapQuery, config: Config): Promise<ServiceMap> {
  const { teams, dependencies } = config
  const [range, filter] = [resolveRange(query), resolveFilter(query, teams)]
  const { environment, operation } = filter
  const groups = 'environment,service,dependency'
  const [{ rows, from, to }, alerts] = await Promise.all([
    readRates(
      store,
      { from: `${range.from / 1000}`, to: `${range.to / 1000}`, environment, operation, groupBy: groups },
      teams,
    ),
    firingAt(store, range.to, filter),
  ])
  const named = rows.map((row) => ({ environment: '', service: '', dependency: '', ...row }) as typeof row & Edge)
  const latest = { from: Math.max(range.from, range.to - NESTING_MS), to: range.to }
  const targets = await readTargets(store, { range: latest, dependencies, edges: named })
  const graph = new CallGraph(await readLinks(store.reads, latest, targets), [])

  const linked = named.map((row) => {
    const edge = { ...row, target: graph.targetOf(edgeOf(row)) }
    const [caller, called] = nodesOf(edge)
    return { ...edge, fromNode: caller.id, toNode: called.id }
  })
  const loops = linked.filter((edge) => clientEdge(edge).dependency !== edge.dependency)
  const loopAround = new Map(loops.map((loop) => [edgeKey(clientEdge(loop)), loop.amplification]))
  const withLoop = (edge: (typeof linked)[number]): number | null =>
    edge.amplification && edge.amplification * (loopAround.get(edgeKey(edge)) ?? 1)
  const above = amplificationAt(linked.map((edge) => ({ ...edge, amplification: withLoop(edge) })))
  const edges = linked
    .filter((edge) => inFilter(filter, edgeOf(edge)))
    .map((edge) => ({
      ...edge,
      chainAmplification: edge.amplification && (withLoop(edge) ?? 1) * above(edge.fromNode),
      alerts: alerts.get(edgeKey(edge)) ?? [],
    }))
    .sort((a, b) => trouble(b) - trouble(a) || b.attempts - a.attempts)
  const nodes = [...new Map(edges.flatMap(nodesOf).map((node) => [node.id, node])).values()].map(
    (node): MapNode => ({ ...node, team: (node.kind === 'service' && teamOf(teams, node.name)?.name) || null }),
  )
  return { from, to, nodes, edges }
}

type Edge = Pick<MapEdge, 'environment' | 'service' | 'dependency'>

/** By edge. */
async function firingAt(store: Store, time: number, filter: SeriesFilter): Promise<Map<string, MapEdge['alerts']>> {
  const open = await alertTable.find(store.reads, alertCondition({ from: time, to: time, filter }))
  const firing = open.filter(({ firedAt }) => firedAt !== null && firedAt <= time)
  return new Map(
    [...groupBy(firing, edgeKey)].map(([key, own]) => [
      key,
      own.map((alert) => ({
        id: alert.id,
        rule: alert.rule,
        severity: alert.severity,
        incidentId: incidentIdOf(alert),
      })),
    ]),
  )
}
