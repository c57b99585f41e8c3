import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { publint } from 'publint'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { testBesideOpenTelemetry, testWithoutOpenTelemetry } from '../beside-opentelemetry.ts'
import { runProgram, sinkForTest } from '../program.ts'

const root = fileURLToPath(new URL('../../..', import.meta.url))
const scratch = mkdtempSync(join(tmpdir(), 'retrylens-sdk-'))
const ENTRIES = ['', '/node', '/idempotency', '/adapters', '/middleware', '/attributes'].map(
  (name) => `@retrylens/sdk${name}`,
)
const run = (cwd: string, command: string, ...words: string[]) => promisify(execFile)(command, words, { cwd })
let tarball: string

beforeAll(async () => {
  const { stdout } = await run(root, 'npm', 'pack', '--silent', '--workspace', 'sdk', '--pack-destination', scratch)
  tarball = join(scratch, stdout.trim().split('\n').at(-1) as string)
})
afterAll(() => rmSync(scratch, { recursive: true }))

/** A project that has `packages`, and then gets the SDK by one `npm install`, with no clash of versions. */
function project(name: string, packages: string[] = []) {
  const folder = join(scratch, name)
  const install = (...what: string[]) =>
    run(folder, 'npm', 'install', '--no-audit', '--no-fund', '--ignore-scripts', ...what)
  beforeAll(async () => {
    mkdirSync(folder)
    writeFileSync(join(folder, 'package.json'), JSON.stringify({ name, version: '1.2.3' }))
    if (packages.length > 0) await install(...packages)
    await install('--strict-peer-deps', tarball)
    await run(folder, 'npm', 'ls', '--all')
  })
  return folder
}

test('the tarball passes publint', async () => {
  const { messages } = await publint({
    pack: { tarball: new Uint8Array(readFileSync(tarball)).buffer },
    level: 'warning',
  })
  expect(messages).toEqual([])
})

describe('in a bare project', () => {
  const cwd = project('bare')
  const retrying = `retry(() => 1, { operation: 'load', idempotent: true })`
  testWithoutOpenTelemetry(cwd)

  test('every entry point has the same exports as an ES module and as CommonJS', async () => {
    const source = `const require = (await import('node:module')).createRequire(process.cwd() + '/')
      const names = (module) => Object.keys(module).sort()
      const both = async (entry) => [names(await import(entry)), names(require(entry))]
      console.log(JSON.stringify(await Promise.all(${JSON.stringify(ENTRIES)}.map(both))))`
    for (const [imported, required] of JSON.parse((await runProgram(source, { cwd })).stdout)) {
      expect(imported).not.toEqual([])
      expect(required).toEqual(imported)
    }
  })

  test('the types hold for both kinds of module', async () => {
    const source = `${ENTRIES.map((entry, index) => `export * as entry${index} from '${entry}'`).join('\n')}
      import { observe, retry } from '@retrylens/sdk'
      export const loaded: Promise<number> = ${retrying}
      // @ts-expect-error: the result is typed
      export const observed: Promise<string> = observe({ operation: 'a' }, (attempt) => attempt(async () => 1))`
    for (const file of ['use.mts', 'use.cts']) writeFileSync(join(cwd, file), source)
    const types = ['--typeRoots', join(root, 'node_modules/@types'), '--types', 'node']
    const flags = ['--noEmit', '--strict', '--module', 'node16', ...types]
    const checked = await run(cwd, join(root, 'node_modules/.bin/tsc'), ...flags, 'use.mts', 'use.cts').catch(
      (error) => error,
    )
    expect(checked.stdout).toBe('')
  })

  test.each(['--require', '--import'])('%s starts it, under the name and version in package.json', async (flag) => {
    const sink = await sinkForTest()
    const options = {
      cwd,
      env: { RETRYLENS_ENDPOINT: sink.endpoint },
      nodeArguments: [flag, '@retrylens/sdk/register'],
    }
    expect(await runProgram(`import { retry } from '@retrylens/sdk'; await ${retrying}`, options)).toMatchObject({
      stderr: '',
    })
    expect(sink.attempts()).toMatchObject([{ resource: { 'service.name': 'bare', 'service.version': '1.2.3' } }])
  })

  test.each(['esm', 'cjs'] as const)('an application bundled as %s exports, away from node_modules', async (format) => {
    const sink = await sinkForTest()
    const contents = `import { trace } from '@opentelemetry/api'
      import { retry } from '@retrylens/sdk'
      import { start } from '@retrylens/sdk/node'
      start({ endpoint: '${sink.endpoint}' })
      trace.getTracer('application').startActiveSpan('request', () => ${retrying}).then(() => process.exit())`
    const outfile = join(scratch, format === 'esm' ? 'bundle.mjs' : 'bundle.cjs')
    await build({
      stdin: { contents, resolveDir: cwd },
      bundle: true,
      platform: 'node',
      format,
      outfile,
      logLevel: 'error',
    })
    expect(await run(scratch, process.execPath, outfile)).toMatchObject({ stderr: '' })
    expect(sink.attempts()).toHaveLength(1)
  })
})

const openTelemetry = (api: string, sdk: string) => [
  `@opentelemetry/api@${api}`,
  `@opentelemetry/sdk-node@${sdk}`,
  `@opentelemetry/instrumentation-http@${sdk}`,
]
const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)

describe('beside the first OpenTelemetry 2', () =>
  testBesideOpenTelemetry(project('first-2', openTelemetry('1.9', '0.200'))))
describe('beside the last OpenTelemetry 2', () =>
  testBesideOpenTelemetry(project('last-2', openTelemetry('1.9', '0.223'))))
describe.skipIf(major + minor / 100 < 22.15)('beside OpenTelemetry 3, which needs Node 22.15', () =>
  testBesideOpenTelemetry(project('newest', openTelemetry('latest', 'latest'))),
)
