// In a pattern, `*` stands for any text, even none, and `\*` for a star. Every other character stands for itself.

/** The texts between a pattern's stars. A plain name has one. */
export function literalsOf(pattern: string): [string, ...string[]] {
  return pattern.split(/(?<!\\)\*/).map((part) => part.replaceAll('\\*', '*')) as [string, ...string[]]
}

export function hasWildcard(pattern: string): boolean {
  return literalsOf(pattern).length > 1
}

/** The pattern that matches this name and no other. */
export function exactPattern(name: string): string {
  return name.replaceAll('*', '\\*')
}

const MAX_PARSED = 10_000
const PARSED = new Map<string, [string, ...string[]]>()

/** A few patterns are matched against every series at every evaluation. */
function parsed(pattern: string): [string, ...string[]] {
  if (PARSED.size >= MAX_PARSED) PARSED.clear()
  const literals = PARSED.get(pattern) ?? literalsOf(pattern)
  PARSED.set(pattern, literals)
  return literals
}

/** Whether the whole name matches. It never backtracks, so no pattern can be slow. */
export function matchesPattern(pattern: string, name: string): boolean {
  if (!pattern.includes('*')) return pattern === name
  const [first, ...middle] = parsed(pattern)
  const last = middle.pop()
  if (last === undefined) return first === name
  if (!name.startsWith(first)) return false
  let at = first.length
  for (const literal of middle) {
    const found = name.indexOf(literal, at)
    if (found < 0) return false
    at = found + literal.length
  }
  return name.length - last.length >= at && name.endsWith(last)
}

const OTHER_SYNTAX = /^\^|\$$|\.\+|[?|]|\[.+\]|\{.*,.*\}|\\[^*]/

/** Why a pattern for this kind of name cannot mean what its writer seems to, if it cannot. */
export function patternFault(kind: string, pattern: string): string | undefined {
  // An operation is free text, such as a route or a query.
  if (kind === 'operation') return undefined
  const quoted = JSON.stringify(pattern)
  if (OTHER_SYNTAX.test(pattern.replace(/^\[[\da-f:]+\]/, '')) || /(^|[-_])\.\*/.test(pattern)) {
    return `${quoted} is not read as a regular expression or a glob: * stands for any text, and all else for itself.`
  }
  if (pattern.includes(',')) return `${quoted} is one name with a comma in it, and not a list.`
  if (pattern.startsWith('!')) return `${quoted} matches names that begin with "!". A pattern cannot leave names out.`
  if (pattern.includes('://'))
    return `${quoted} is a URL. A dependency is named by its host, with its port if it has one.`
  return undefined
}
