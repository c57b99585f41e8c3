import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { afterAll, beforeAll } from 'vitest'
import { outsideProgram } from '../../../../test/outside.ts'

const current = outsideProgram('node-current')
/** Async hooks and undici differ between Nodes, so everything also runs on the newest, as `node-current` on PATH. */
export const NODES = [['this Node', process.execPath], ...(current ? [['the current Node', current]] : [])]

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'retrylens-requests-'))
  afterAll(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** The program with all its packages in one minified file, where no adapter can find them. */
export function bundleOf(program: URL) {
  const outfile = join(temporaryFolder(), 'bundle.mjs')
  const js = `import { createRequire as makeRequire } from 'node:module'
    const require = makeRequire(import.meta.url), __dirname = '.', __filename = 'bundle.mjs';`
  const options = { bundle: true, minify: true, platform: 'node', format: 'esm', packages: 'bundle' } as const
  // NestJS looks for these at run time, and does without them.
  const external = ['class-validator', 'class-transformer']
  beforeAll(
    async () =>
      void (await build({ ...options, entryPoints: [fileURLToPath(program)], outfile, external, banner: { js } })),
  )
  return pathToFileURL(outfile)
}
