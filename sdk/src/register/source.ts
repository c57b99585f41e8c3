import { installedAt, patchOf } from './packages.ts'

/** The global through which a patched file reaches its adapter. The loader may run on another thread. */
export const HOOKS = 'retrylens.hooks'
const FIND_HOOKS = `globalThis[Symbol.for('${HOOKS}')]`

/** Where tsx compiles an ES module to CommonJS, it wraps it in a function, and the line belongs inside that. */
function append(source: string, line: string): string {
  const wrapperEnd = /^__filename=.*;\(\(\)=>\{\n/.test(source) ? source.lastIndexOf('\n})()') : -1
  const end = wrapperEnd < 0 ? source.length : wrapperEnd
  return `${source.slice(0, end)}\n;${line};${source.slice(end)}`
}

/**
 * Returns a file's source with its library's line appended, or undefined to leave it alone. No line moves, so stack
 * traces and source maps stay right, and the added line can neither throw nor declare a name.
 */
export function patchSource(path: string, read: () => string): string | undefined {
  const installed = installedAt(path)
  if (!installed) return undefined
  const { name, version, library, problem } = installed
  const index = patchOf(installed, path)
  const patch = library.patches[index ?? -1]
  if (!patch && !problem) return undefined
  const source = read()
  // A required ES module passes both the loader and the compiler.
  if (source.includes(FIND_HOOKS)) return undefined
  const copy = `${JSON.stringify(name)}, ${JSON.stringify(version)}`
  if (!patch) return append(source, `${FIND_HOOKS}?.missed(${copy}, ${JSON.stringify(problem)})`)
  const rewritten = patch.rewrite ? source.replace(...patch.rewrite) : source
  const assign = patch.assignTo ? `, (adapted) => { ${patch.assignTo} = adapted }` : ''
  return append(rewritten, `${FIND_HOOKS}?.apply(${copy}, ${index}, () => ${patch.target}${assign})`)
}
