import { existsSync } from 'node:fs'
import files from 'node:fs/promises'
import Module, { type LoadFnOutput, syncBuiltinESMExports } from 'node:module'
import threads from 'node:worker_threads'
import { LIBRARIES } from './libraries.ts'
import { patchLoaded } from './load.ts'
import { lookFor } from './packages.ts'

type Load = (url: string, context: object) => LoadFnOutput

const [major = 0, minor = 0, patch = 0] = process.versions.node.split('.').map(Number)
const isAtLeast = (leastMinor: number, leastPatch: number): boolean =>
  minor > leastMinor || (minor === leastMinor && patch >= leastPatch)

/** Earlier releases of `module.registerHooks` break the CommonJS that ES modules import. */
export const HAS_SYNCHRONOUS_HOOKS: boolean =
  major > 25 ||
  (major === 25 && isAtLeast(1, 0)) ||
  (major === 24 && isAtLeast(11, 1)) ||
  (major === 22 && isAtLeast(22, 3))

function hookSynchronously(): void {
  const { registerHooks } = Module as unknown as {
    registerHooks(hooks: { load(url: string, context: object, nextLoad: Load): LoadFnOutput }): void
  }
  registerHooks({ load: (url, context, nextLoad) => patchLoaded(url, nextLoad(url, context)) })
}

const hasLoaded = (internal: string): boolean =>
  (Reflect.get(process, 'moduleLoadList') as string[]).includes(`NativeModule internal/modules/esm/${internal}`)

/** Node runs `--require` scripts once more, in the thread where it runs loaders. */
export const isLoaderThread = (): boolean =>
  Reflect.get(threads, 'isInternalThread') ?? (!threads.isMainThread && hasLoaded('worker'))

/**
 * A loader thread would run the application's `--require` scripts a second time, and slow every import. Node 20, which
 * no longer changes, lets us do without: it reads each ES module by giving this public function a bare URL.
 */
function hookReading(): void {
  const { readFile } = files
  const readModule = async (url: URL): Promise<Buffer> => {
    const source = await readFile(url)
    const patched = patchLoaded(url.href, { format: 'module', source }).source
    return typeof patched === 'string' ? Buffer.from(patched) : source
  }
  files.readFile = ((...args: Parameters<typeof readFile>) =>
    args.length === 1 && args[0] instanceof URL && /\.m?js$/.test(args[0].pathname)
      ? readModule(args[0])
      : readFile(...args)) as typeof readFile
  syncBuiltinESMExports()
}

/** A bundle that includes this entry point has no such file. */
function registerLoader(loader: URL, register = Module.register): void {
  if (existsSync(loader)) register(loader, { data: JSON.stringify(LIBRARIES) })
}

/** Once the application starts a loader thread of its own, the reading moves there, and so must we. */
function followToLoaderThread(loader: URL): void {
  const { register } = Module
  let hasMoved = false
  Module.register = ((...args: Parameters<typeof register>) => {
    if (!hasMoved) registerLoader(loader, register)
    hasMoved = true
    register(...args)
  }) as typeof register
  syncBuiltinESMExports()
}

/** Patches the libraries' ES modules as they load, in the least intrusive way that this Node has. */
export function hookEsm(loader: URL): void {
  if (HAS_SYNCHRONOUS_HOOKS) hookSynchronously()
  else if (major === 20 && !hasLoaded('hooks')) {
    hookReading()
    followToLoaderThread(loader)
  } else registerLoader(loader)
}

/** With `--loader`, Node 20 starts that thread by itself, after `--require` scripts have run. */
export function hookLoaderThread(): void {
  lookFor(LIBRARIES)
  if (major === 20) hookReading()
}
