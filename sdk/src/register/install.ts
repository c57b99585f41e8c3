import Module, { createRequire } from 'node:module'
import { allowFrames, restoreFrames } from '../recorder/frames.ts'
import { reportFault } from '../recorder/index.ts'
import { HAS_SYNCHRONOUS_HOOKS, hookEsm } from './esm.ts'
import { hooks } from './hooks.ts'
import { LIBRARIES } from './libraries.ts'
import { installedAt, lookFor, patchOf } from './packages.ts'
import { beforeRequiringEsm } from './required-esm.ts'
import { HOOKS, patchSource } from './source.ts'

interface Compiler {
  id: string
  _compile(source: string, path: string, format?: string, ...rest: unknown[]): unknown
}

function hookCompiler(): void {
  const compiler = Module.prototype as unknown as Compiler
  const compile = compiler._compile
  compiler._compile = function (source, path, format, ...rest) {
    let patched: string | undefined
    try {
      if (format === 'module' && !HAS_SYNCHRONOUS_HOOKS) beforeRequiringEsm(path)
      patched = patchSource(path, () => source)
    } catch (fault) {
      reportFault(`hooking ${path}`, fault)
    }
    // This frame could push the application's call of `require` out of a stack. The main script has no such caller.
    const limit = this.id === '.' || path.includes('node_modules') ? undefined : allowFrames(1)
    try {
      return compile.call(this, patched ?? source, path, format, ...rest)
    } finally {
      restoreFrames(limit, 1)
    }
  }
}

/** A preload may have come first. OpenTelemetry's own loads gaxios, for one. */
function hookLoadedEarlier(): void {
  for (const [path, module] of Object.entries(createRequire(import.meta.url).cache)) {
    const installed = installedAt(path)
    const index = installed && patchOf(installed, path)
    if (!installed || !module || index === undefined) continue
    const { name, version, library } = installed
    const late = library.patches[index]?.late
    if (late) hooks.apply(name, version, index, () => late(module.exports))
    else hooks.missed(name, version, 'it was loaded before @retrylens/sdk/register')
  }
}

/**
 * Hooks the loading of the known libraries. OpenTelemetry's hook packages are not used: two users of them in one
 * process cost one of the two its hooks, and the other user is the application's own instrumentation.
 */
export function installHooks(loader: URL): void {
  if (Symbol.for(HOOKS) in globalThis) return
  Object.defineProperty(globalThis, Symbol.for(HOOKS), { value: hooks })
  lookFor(LIBRARIES)
  hookLoadedEarlier()
  hookCompiler()
  hookEsm(loader)
}
