import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre'
import type { Drawing, DrawnEdge, DrawnNode } from './drawing.ts'

/** By its top left corner, in pixels. */
export interface Box {
  left: number
  top: number
  width: number
  height: number
}

export interface Layout {
  width: number
  height: number
  nodes: (DrawnNode & { box: Box })[]
  edges: (DrawnEdge & { box: Box; path: string; arrow: string })[]
}

const MARGIN = 10
const ARROW = 7

/** Sizes come in steps, so that the graph does not shift each time a figure gains a digit. */
function widthFor(characters: number, perCharacter: number, padding: number): number {
  return Math.ceil((characters * perCharacter + padding) / 16) * 16
}

function boxOf({ x = 0, y = 0, width = 0, height = 0 }: NodeLabel | EdgeLabel): Box {
  return { left: x - width / 2, top: y - height / 2, width, height }
}

/** Callers come first: on the left, or at the top if `downwards`. */
export function layOut({ nodes, edges }: Drawing, downwards: boolean): Layout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true })
  const spacing = { nodesep: 12, edgesep: 8, ranksep: downwards ? 56 : 112, marginx: MARGIN, marginy: MARGIN }
  graph.setGraph({ rankdir: downwards ? 'TB' : 'LR', ...spacing })
  // The layout depends on the order of insertion, which must not change with the figures.
  for (const { id, name, note } of nodes.toSorted((a, b) => a.id.localeCompare(b.id))) {
    const fitting = Math.max(widthFor(name.length, 8.2, 28), widthFor(note.length, 6, 24))
    const width = Math.min(fitting, downwards ? 144 : 256)
    graph.setNode(id, { width, height: note ? 46 : 34 })
  }
  for (const { key, fromNode, toNode, figures, product, isFiring } of edges.toSorted((a, b) =>
    a.key.localeCompare(b.key),
  )) {
    // Running downwards, labels stand side by side, so each takes two lines.
    const width = downwards ? 120 : widthFor(Math.max(figures.length, 19), 6.3, isFiring ? 34 : 16)
    const lines = (downwards ? 2 : 1) + (product ? 1 : 0)
    graph.setEdge(fromNode, toNode, { width, height: 6 + 16 * lines, labelpos: 'c' }, key)
  }
  layout(graph)

  const { width = 0, height = 0 } = graph.graph()
  return {
    width,
    height,
    nodes: nodes.map((node) => ({ ...node, box: boxOf(graph.node(node.id)) })),
    edges: edges.map((edge) => {
      const laid = graph.edge(edge.fromNode, edge.toNode, edge.key)
      const ends = [boxOf(graph.node(edge.fromNode)), boxOf(graph.node(edge.toNode))] as const
      return { ...edge, box: boxOf(laid), ...routeOf(ends, boxOf(laid), laid.points?.slice(1, -1) ?? [], downwards) }
    }),
  }
}

/** A smooth line through the bends, from the middle of one node's side to an arrow at the middle of the other's. */
function routeOf(
  [from, to]: readonly [Box, Box],
  label: Box,
  bends: Point[],
  downwards: boolean,
): { path: string; arrow: string } {
  // Worked out as if the graph ran from left to right.
  const turned = ({ x, y }: Point): Point => (downwards ? { x: y, y: x } : { x, y })
  const centre = ({ left, top, width, height }: Box): Point => turned({ x: left + width / 2, y: top + height / 2 })
  const half = ({ width, height }: Box): number => (downwards ? height : width) / 2
  const at = (x: number, y: number): string => Object.values(turned({ x, y })).join(' ')

  const way = centre(to).x < centre(from).x ? -1 : 1
  const start = { ...centre(from), x: centre(from).x + way * half(from) }
  const tip = { ...centre(to), x: centre(to).x - way * half(to) }
  const base = tip.x - way * ARROW
  const level = (point: Point): Point[] =>
    Math.abs(point.x - centre(label).x) < 1
      ? [-way, way].map((side) => ({ ...point, x: point.x + side * half(label) }))
      : [point]
  const points = [...bends.map(turned).flatMap(level), { ...tip, x: base }]
  const curves = points.map(({ x, y }, index) => {
    const before = points[index - 1] ?? start
    // Lines part and meet close to the nodes, so that they run level through the labels.
    const bend = Math.min(Math.abs(x - before.x), 90) * way
    const [x0, x1] = index === 0 ? [before.x, before.x + bend] : [x - bend, x]
    const middle = (x0 + x1) / 2
    return `L${at(x0, before.y)}C${at(middle, before.y)} ${at(middle, y)} ${at(x1, y)}L${at(x, y)}`
  })
  return {
    path: `M${at(start.x, start.y)}${curves.join('')}`,
    arrow: `M${at(tip.x, tip.y)}L${at(base - way, tip.y - 5)}L${at(base - way, tip.y + 5)}Z`,
  }
}
