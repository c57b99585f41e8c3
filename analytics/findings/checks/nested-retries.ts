import { distinct, groupBy } from '../../../model/lists.ts'
import { countOf } from '../../../model/numbers.ts'
import { seriesKey } from '../../../model/series.ts'
import { advise, type LibraryInUse } from '../advice/advise.ts'
import { type Draft, MAX_EXAMPLES, MIN_CALLS, seriesOf, soleLibrary } from '../check.ts'
import { type CallNode, MAX_DEPTH } from '../nested/call-trees.ts'
import type { Layer } from '../schema.ts'

const CRITICAL_MULTIPLE = 6

/** A path down a tree of calls, and how many attempts reached its end for one call at its top. */
interface Path {
  nodes: CallNode[]
  multiple: number
}

/** The chains that multiply in these trees of calls, if the review asked about any of their layers. */
export function nestedRetries(trees: readonly CallNode[]): Draft[] {
  const found = trees.flatMap((root) => multiplying(root, 0)).filter(({ nodes }) => nodes.some((node) => node.isAsked))
  const chains = groupBy(found, ({ nodes }) => nodes.map(seriesKey).join())
  const proven = [...chains].filter(([, paths]) => paths.length >= MIN_CALLS)
  return proven
    .filter(([key]) => !proven.some(([other]) => other !== key && other.includes(key)))
    .flatMap(([, paths]) => describe(paths) ?? [])
}

/** The paths that start at the outermost calls which repeated an inner call after it had used up its own retries. */
function multiplying(node: CallNode, depth: number): Path[] {
  if (depth > MAX_DEPTH) return []
  const own = node.attempts > 1 ? pathsDown(node, depth).filter((path) => path.nodes.length > 1) : []
  return own.length > 0 ? own : node.children.flatMap((child) => multiplying(child, depth + 1))
}

function pathsDown(node: CallNode, depth: number): Path[] {
  const groups = groupBy(depth < MAX_DEPTH ? node.children : [], seriesKey)
  const paths = [...groups.values()].flatMap((children) => {
    const below = children.flatMap((child) => heaviest(pathsDown(child, depth + 1)) ?? [])
    const repeated = below.filter(({ nodes: [child], multiple }) => {
      const wasRepeated = children.length > 1 && (child?.starts[0] ?? Infinity) < (node.starts.at(-1) ?? 0)
      return multiple > 1 && child?.failed && (node.attempts === 1 || wasRepeated)
    })
    const worst = heaviest(repeated)
    if (!worst) return []
    // Calls made side by side in one attempt are fan-out, not repetition, so at most one counts for each attempt.
    const multiple = mean(below.map((path) => path.multiple)) * Math.min(children.length, node.attempts)
    return [{ nodes: [node, ...worst.nodes], multiple }]
  })
  return paths.length > 0 ? paths : [{ nodes: [node], multiple: node.attempts }]
}

function heaviest(paths: Path[]): Path | undefined {
  return paths.toSorted((a, b) => b.multiple - a.multiple)[0]
}

function tenths(value: number): number {
  return Math.round(value * 10) / 10
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length
}

function describe(paths: Path[]): Draft | undefined {
  const librariesAt = (depth: number): LibraryInUse[] =>
    paths.map(({ nodes }) => [nodes[depth]?.library ?? '', nodes[depth]?.libraryVersion ?? ''])
  const chain: Layer[] = (paths[0]?.nodes ?? []).map((node, depth, nodes) => ({
    ...seriesOf(node),
    library: soleLibrary(librariesAt(depth)),
    attempts: tenths(mean(paths.map((path) => path.nodes[depth]?.attempts ?? 0))),
    keep: depth === nodes.length - 1,
  }))
  const [outer, inner] = [chain[0], chain.at(-1)]
  if (!outer || !inner) return undefined
  const multiple = mean(paths.map((path) => path.multiple))
  const changes = chain.flatMap((layer, depth) =>
    layer.keep || layer.attempts <= 1 ? [] : [`In ${name(layer)}: ${advise(librariesAt(depth), 'limit', 1)}`],
  )
  return {
    ...seriesOf(outer),
    library: outer.library,
    inferred: paths.some(({ nodes }) => nodes.some((node) => node.inferred)),
    kind: 'nested_retries',
    severity: multiple >= CRITICAL_MULTIPLE ? 'critical' : 'warning',
    title: 'Layers of retries multiply',
    summary: `${chain.map((layer) => `${name(layer)} ×${layer.attempts}`).join(' → ')}: in ${countOf(paths.length, 'call')}, one call became ${tenths(multiple)} attempts on ${inner.dependency || inner.operation}.`,
    advice: [`Keep the retries in ${name(inner)}, the layer nearest the failure.`, ...changes].join(' '),
    affected: Math.round(paths.length * multiple),
    evidence: [
      { label: 'Innermost attempts per outer call', value: multiple, unit: 'times' },
      { label: 'Worst call', value: heaviest(paths)?.multiple ?? multiple, unit: 'times' },
      { label: 'Calls measured', value: paths.length, unit: 'count' },
    ],
    examples: distinct(paths.flatMap((path) => path.nodes[0]?.correlation ?? []))
      .sort()
      .slice(0, MAX_EXAMPLES),
    chain,
  }
}

/** Without backticks, which in advice would pass a sender's text off as code to copy. */
function name({ service, operation, library }: Layer): string {
  return `${service} ${operation}${library ? ` (${library})` : ''}`.replaceAll('`', "'")
}
