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

/** Whether the whole name matches. It never backtracks, so no pattern can be slow. */
export function matchesPattern(pattern: string, name: string): boolean {
  if (!pattern.includes('*')) return pattern === name
  const [first, ...middle] = literalsOf(pattern)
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
