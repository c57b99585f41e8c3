import type { Tone } from '../../components/badge.tsx'

/** What a graph is drawn from, whether it is the fleet's or an incident's. */
export interface Drawing {
  nodes: DrawnNode[]
  edges: DrawnEdge[]
}

export interface DrawnNode {
  id: string
  name: string
  kind: 'service' | 'dependency'
  /** A second line. */
  note: string
  /** Makes the node stand out, as the origin or the one in focus. */
  tone?: Tone | undefined
  href: string
}

export interface DrawnEdge {
  key: string
  fromNode: string
  toNode: string
  /** For the line's width. */
  attempts: number
  tone: Tone
  isFiring: boolean
  figures: string
  /** The product along its chain, where that is more than its own amplification. */
  product: string
  title: string
  href: string
}
