import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import Module from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { type TestContext, test } from 'vitest'
import { FIXTURES, REGISTER, startStage } from './run.ts'

const manifest = (name: string, version: string, more = {}) => JSON.stringify({ name, version, ...more })

/** Runs `app.mjs` of a project made of these files, with copies of some of our own packages under given names. */
async function runProject(context: TestContext, files: Record<string, string>, copies = {}, preloads: string[] = []) {
  const folder = mkdtempSync(join(tmpdir(), 'retrylens register '))
  context.onTestFinished(() => rmSync(folder, { recursive: true }))
  for (const [alias, name] of Object.entries<string>(copies)) {
    cpSync(join(FIXTURES, '../../../node_modules', name), join(folder, 'node_modules', alias), { recursive: true })
  }
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), text)
  }
  const { sink, node } = await startStage(context)
  return { sink, ...(await node([...preloads, ...REGISTER, 'app.mjs'], {}, folder)) }
}

const BACK_OFF = { 'exponential-backoff': 'exponential-backoff' }
const USE_BACK_OFF = `import { backOff } from 'exponential-backoff'; console.log(await backOff(async () => 'ran'))`

test.concurrent.for([
  ['an ES module', { type: 'module' }, 'export default'],
  ['CommonJS', {}, 'module.exports ='],
] as const)('an unknown version, as %s, runs as before with one diagnostic', async ([, type, exporting], context) => {
  const { stdout, warnings } = await runProject(context, {
    'node_modules/p-retry/package.json': manifest('p-retry', '99.0.0', { main: 'index.js', ...type }),
    'node_modules/p-retry/index.js': `${exporting} (work) => work() // no line break after this comment`,
    'node_modules/p-retry/other.js': `${exporting} 1`,
    'app.mjs': `import pRetry from 'p-retry'; import 'p-retry/other.js'; console.log(pRetry(() => 'ran'))`,
  })
  context.expect(stdout).toBe('ran\n')
  context
    .expect(warnings)
    .toEqual([context.expect.stringMatching(/p-retry 99\.0\.0 are seen only in its HTTP requests: only versions/)])
})

test.concurrent.for([
  ['has moved its files', 'dist/moved.js', /not laid out as expected/],
  ['has renamed its parts', 'dist/RetryPolicy.js', /could not be hooked \(RetryPolicy is not defined\)/],
] as const)('a known version that %s runs as before with one diagnostic', async ([, main, diagnostic], context) => {
  const { stdout, warnings } = await runProject(context, {
    'node_modules/cockatiel/package.json': manifest('cockatiel', '3.9.0', { main }),
    [`node_modules/cockatiel/${main}`]: `exports.answer = 'ran'`,
    'app.mjs': `import { answer } from 'cockatiel'; console.log(answer)`,
  })
  context.expect(stdout).toBe('ran\n')
  context.expect(warnings).toEqual([context.expect.stringMatching(diagnostic)])
})

test.concurrent("an adapter's own fault leaves every call running, with one diagnostic", async (context) => {
  const { stdout, warnings } = await runProject(context, {
    'node_modules/cockatiel/package.json': manifest('cockatiel', '3.9.0', { main: 'dist/RetryPolicy.js' }),
    'node_modules/cockatiel/dist/RetryPolicy.js': `
      class RetryPolicy { execute(work) { return work() } }
      exports.policy = new RetryPolicy()`,
    'app.mjs': `import { policy } from 'cockatiel'; console.log(policy.execute(() => 1), policy.execute(() => 2))`,
  })
  context.expect(stdout).toBe('1 2\n')
  context.expect(warnings).toEqual([context.expect.stringMatching(/watching cockatiel/)])
})

test.concurrent('a library under an alias is recorded, and a nameless caller is named by its line', async (context) => {
  const app = { 'app.mjs': USE_BACK_OFF.replace('exponential-backoff', 'alias') }
  const { sink } = await runProject(context, app, { alias: 'exponential-backoff' })
  context.expect(sink.attempts()).toMatchObject([{ library: 'exponential-backoff', operation: 'app.mjs:1' }])
})

test.concurrent('a library that was loaded before us is reported', async (context) => {
  const preloads = ['--require', 'exponential-backoff']
  const { stdout, warnings } = await runProject(context, { 'app.mjs': USE_BACK_OFF }, BACK_OFF, preloads)
  context.expect(stdout).toBe('ran\n')
  context.expect(warnings).toEqual([context.expect.stringMatching(/loaded before @retrylens\/sdk\/register/)])
})

test.concurrent('a library that was loaded before us is recorded, if it can be patched in place', async (context) => {
  const { sink, node } = await startStage(context)
  const source = `require('gaxios').request({ url: process.env.UPSTREAM + '/flaky-1', retry: true })`
  const { warnings } = await node(['--require', 'gaxios', ...REGISTER, '--eval', source])
  context.expect(warnings).toEqual([])
  context.expect(sink.figures()).toMatchObject({ calls: 1, attempts: 3 })
})

test.concurrent("the application's preloads run once", async (context) => {
  const files = { 'app.mjs': USE_BACK_OFF, 'preload.cjs': `require('node:fs').writeSync(1, 'preload ')` }
  const { stdout } = await runProject(context, files, BACK_OFF, ['--require', './preload.cjs'])
  context.expect(stdout).toBe('preload ran\n')
})

test.concurrent.for(['esm', 'commonjs'])('%s is recorded beside tsx, before or after us', async (format, context) => {
  for (const preloads of [
    ['--import', 'tsx', ...REGISTER],
    [...REGISTER, '--import', 'tsx'],
  ]) {
    const { sink, node } = await startStage(context)
    const { warnings } = await node([...preloads, 'traced.mjs'], {
      FORMAT: format,
      CLIENTS: 'p-retry,got,ky,axios-retry',
    })
    context.expect(warnings).toEqual([])
    context.expect(sink.figures()).toMatchObject({ calls: 4, attempts: 12 })
  }
})

test.concurrent('a library behind a required ES module is recorded, or else reported', async (context) => {
  const { sink, warnings } = await runProject(context, {
    'node_modules/p-retry/package.json': manifest('p-retry', '7.0.0', { type: 'module', main: 'index.js' }),
    'node_modules/p-retry/index.js': 'export default async function pRetry(work) { return work() }',
    'node_modules/wrapper/package.json': manifest('wrapper', '1.0.0', {
      type: 'module',
      dependencies: { 'p-retry': '7' },
    }),
    'node_modules/wrapper/index.js': `import pRetry from 'p-retry'; pRetry(() => 1)`,
    'app.mjs': `import './inner.cjs'`,
    'inner.cjs': `require('wrapper')`,
  })
  context.expect(sink.attempts().length + warnings.length).toBe(1)
  if (!('registerHooks' in Module)) context.expect(warnings[0]).toMatch(/loaded by require\(\).* uses p-retry/)
})

test.concurrent('a rejection that nobody handles still ends the process', async (context) => {
  const { program } = await startStage(context)
  for (const source of [
    `import pRetry from 'p-retry'; pRetry(() => Promise.reject(new Error('unheard')), { retries: 0 })`,
    `import ky from 'ky'; ky(url + '/bad-1', { fetch: () => Promise.reject(new Error('unheard')), retry: 0 })`,
  ]) {
    await context
      .expect(program(source))
      .rejects.toMatchObject({ code: 1, message: context.expect.stringMatching(/^Error: unheard/m) })
  }
})

test.concurrent('with OTEL_SDK_DISABLED nothing is hooked or sent', async (context) => {
  const { sink, program } = await startStage(context)
  const source = `import { types } from 'node:util'; import pRetry from 'p-retry'; await pRetry(ignore); console.log(types.isProxy(pRetry))`
  const { stdout } = await program(source, { OTEL_SDK_DISABLED: 'true' })
  context.expect([stdout, sink.requests]).toEqual(['false\n', []])
})
