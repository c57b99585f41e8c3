import { execFileSync } from 'node:child_process'
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { type BuildOptions, build, type Metafile } from 'esbuild'

const ENTRIES = ['index', 'node', 'idempotency', 'adapters', 'middleware', 'attributes']

const sources = (entries: string[]): string[] => entries.map((entry) => `src/${entry}.ts`)

/**
 * OpenTelemetry's SDK packages each demand a narrow range of its API, and those of 2.x and 3.x do not overlap. As
 * dependencies they would clash with the application's own, so they are compiled in, and only the API is shared.
 */
function bundle(options: BuildOptions) {
  return build({
    absWorkingDir: import.meta.dirname,
    bundle: true,
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    external: ['@opentelemetry/api'],
    outbase: 'src',
    ...options,
    metafile: true,
  })
}

/** The licences of the packages that are compiled in. */
function noticesFor(bundles: { metafile: Metafile }[]): string {
  const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs))
  const folders = new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))
  const byText = new Map<string, string[]>()
  for (const folder of [...folders].sort()) {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'))
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)(\.\w+)?$/i.test(file))
    const text = files.map((file) => readFileSync(`${folder}/${file}`, 'utf8')).join('\n') || license
    byText.set(text, [...(byText.get(text) ?? []), `${name} ${version}`])
  }
  return Array.from(byText, ([text, names]) => `${names.join('\n')}\n\n${text}`).join(`\n${'='.repeat(80)}\n`)
}

process.chdir(import.meta.dirname)

const thread = await bundle({
  entryPoints: sources(['export/thread-main']),
  format: 'cjs',
  external: [],
  minify: true,
  write: false,
})
const define = {
  SDK_VERSION: JSON.stringify(JSON.parse(readFileSync('package.json', 'utf8')).version),
  // As text, it needs no file of its own, and so survives the application's bundler.
  THREAD_PROGRAM: JSON.stringify(thread.outputFiles?.[0]?.text),
}

/**
 * Every process loads the preload, so it is one file. Its copy of the API finds the application's providers in the
 * registry that all copies share.
 */
const preload = { entryPoints: sources(['register']), external: [] }

/** NODE_OPTIONS also reaches children that run an older Node, which must run on. */
const CJS_PRELOAD_START = `'use strict'
if (!process.getBuiltinModule) console.error('RetrylensWarning: Node ' + process.version + ' is too old, so nothing is recorded.')
else {
const ownUrl = require('node:url').pathToFileURL(__filename).href`

const [esm, ...others] = await Promise.all([
  bundle({
    entryPoints: sources(ENTRIES),
    format: 'esm',
    splitting: true,
    outdir: 'dist',
    define: { ...define, PACKED_SDK_NODE: '"./sdk-node.cjs"' },
  }),
  bundle({
    stdin: { contents: "export { NodeSDK } from '@opentelemetry/sdk-node/build/src/sdk.js'", resolveDir: '.' },
    mainFields: ['main'],
    format: 'cjs',
    outfile: 'dist/sdk-node.cjs',
  }),
  bundle({
    entryPoints: sources(ENTRIES),
    format: 'cjs',
    outdir: 'dist/cjs',
    // Jest, which loads these, has no `import()` without a flag.
    supported: { 'dynamic-import': false },
    define: { ...define, PACKED_SDK_NODE: '"../sdk-node.cjs"', 'import.meta.url': '__filename' },
  }),
  bundle({ ...preload, format: 'esm', outfile: 'dist/register.js', define }),
  bundle({
    ...preload,
    format: 'cjs',
    outfile: 'dist/register.cjs',
    banner: { js: CJS_PRELOAD_START },
    footer: { js: '}' },
    define: { ...define, 'import.meta.url': 'ownUrl' },
  }),
  bundle({ entryPoints: sources(['register/loader']), format: 'esm', outdir: 'dist' }),
])
// Chunks of earlier builds, and those that only discarded code imported.
const used = Object.entries(esm.metafile.outputs).flatMap(([file, { entryPoint, imports }]) => [
  ...(entryPoint?.startsWith('src/') ? [file] : []),
  ...imports.map(({ path }) => path),
])
for (const file of readdirSync('dist')) {
  if (file.endsWith('.js') && file !== 'register.js' && !used.includes(`dist/${file}`)) rmSync(`dist/${file}`)
}
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n')
writeFileSync('dist/THIRD_PARTY_NOTICES.txt', noticesFor([thread, esm, ...others]))

// `npm run typecheck` checks the types; this only writes them.
execFileSync('tsc', ['--noCheck'], { stdio: 'inherit', shell: process.platform === 'win32' })
cpSync('dist/types', 'dist/cjs/types', { recursive: true })
