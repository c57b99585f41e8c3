import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { CHECKOUT, PRELOAD, projectForTest, sinkForTest, startNode } from '../../test/program.ts'

const CALL = `require('@retrylens/sdk').observe({ operation: 'work' }, (attempt) => attempt(() => 1))`
const MANIFEST = { 'package.json': '{ "name": "shop", "version": "1.2.3" }' }

async function run(cwd: string, words: string[], env = {}) {
  const sink = await sinkForTest()
  const result = await startNode(words, { cwd, env: { RETRYLENS_ENDPOINT: sink.endpoint, ...env } }).ended
  return { sink, ...result }
}

describe('children and workers in another folder run, and are recorded', () => {
  const files = {
    ...MANIFEST,
    'child.js': CALL,
    'main.js': `const { fork } = require('node:child_process')
      const { Worker } = require('node:worker_threads')
      const child = require.resolve('./child.js')
      fork(child, { cwd: '/' })
      new Worker(child)
      process.chdir('/')
      class Pooled extends Worker {}
      console.log(new Pooled(child) instanceof Pooled, new Worker(child).constructor === Worker)
      require('node:module').register('data:text/javascript,')
      console.log(process.cwd())`,
  }

  test.each([
    [['--require', PRELOAD], ''],
    [['--max-old-space-size=300', '--title', 'shop', `--import=${PRELOAD}`], ''],
    [[], `--max-old-space-size=300 -r "${PRELOAD}"`],
    [[], `--import ${PRELOAD}`],
    [['-r', './node_modules/@retrylens/sdk/dist/register.cjs'], ''],
  ])('with the flags %j and NODE_OPTIONS %j', async (flags, NODE_OPTIONS) => {
    const { sink, ...result } = await run(projectForTest(files), [...flags, 'main.js'], {
      NODE_OPTIONS,
      NODE_NO_WARNINGS: '1',
    })
    expect(result).toMatchObject({ code: 0, stdout: 'true true\n/\n', stderr: '' })
    expect(sink.figures({ service: 'shop' }).attempts).toBe(4)
  })

  test('also while the SDK is turned off', async () => {
    const env = { OTEL_SDK_DISABLED: 'true', NODE_NO_WARNINGS: '1' }
    expect(await run(projectForTest(files), ['-r', PRELOAD, 'main.js'], env)).toMatchObject({ code: 0, stderr: '' })
  })
})

test.each([
  ['alone', []],
  ['after tsx', ['--import', 'tsx']],
  ['beside a loader', ['--no-warnings', '--experimental-loader', 'data:text/javascript,']],
])('--require hooks ES modules and CommonJS, %s', async (_, flags) => {
  const source = `import pRetry from 'p-retry'; import { backOff } from 'exponential-backoff'
    await pRetry(() => 1); await backOff(async () => 1)`
  const words = [...flags, '--require', PRELOAD, '--input-type=module', '--eval', source]
  const { sink, stderr } = await run(CHECKOUT, words)
  expect(stderr).toBe('')
  expect(sink.attempts().map(({ library }) => library)).toEqual(['p-retry', 'exponential-backoff'])
  expect(sink.attempts()[0].resource).toMatchObject({
    'retrylens.libraries.hooked': expect.stringMatching(/p-retry@\d/),
    'retrylens.sdk.version': expect.stringMatching(/^\d+\.\d+\.\d+/),
    'retrylens.watches_requests': true,
  })
})

describe('settings that arrive after the preload', () => {
  const withLate = (variables: object) => {
    const cwd = projectForTest({ 'main.js': `Object.assign(process.env, ${JSON.stringify(variables)}); ${CALL}` })
    return run(cwd, ['--require', PRELOAD, 'main.js'])
  }

  test('apply', async () => {
    const late = await sinkForTest()
    const { sink } = await withLate({
      RETRYLENS_ENDPOINT: late.endpoint,
      RETRYLENS_INGEST_TOKEN: 'late',
      OTEL_SERVICE_NAME: 'named late',
      OTEL_RESOURCE_ATTRIBUTES: 'deployment.environment.name=staging',
      OTEL_TRACES_SAMPLER: 'always_off',
    })
    expect(sink.requests).toEqual([])
    expect(late.requests).toMatchObject([{ headers: { authorization: 'Bearer late' } }])
    expect(late.attempts()).toMatchObject([
      { service: 'named late', count: 1, resource: { 'deployment.environment.name': 'staging' } },
    ])
  })

  test('can turn it off', async () => {
    const { sink, stderr } = await withLate({ OTEL_SDK_DISABLED: 'true' })
    expect([sink.requests, stderr]).toEqual([[], ''])
  })
})

test.each([
  ['a link to it', 'elsewhere/link', {}, 'shop'],
  ['no extension, below a package.json without a name', 'dist/main', {}, 'shop'],
  ['a command that the project installed', 'node_modules/runner/cli.js', {}, 'shop'],
  ['Lambda', 'dist/main.js', { AWS_LAMBDA_FUNCTION_NAME: 'charge' }, 'charge'],
])('the service is named rightly when the main script is started by %s', async (_, script, env, service) => {
  const cwd = projectForTest({
    ...MANIFEST,
    'dist/package.json': '{ "type": "commonjs" }',
    'dist/main.js': `process.chdir('/'); ${CALL}`,
    'elsewhere/package.json': '{ "name": "another" }',
    'node_modules/runner/package.json': '{ "name": "runner" }',
    'node_modules/runner/cli.js': CALL,
  })
  symlinkSync(join(cwd, 'dist/main.js'), join(cwd, 'elsewhere/link'))
  const { sink } = await run(cwd, ['--require', PRELOAD, script], env)
  expect(sink.attempts()).toMatchObject([{ service }])
})

test("the application's fake clock, stubs and mocks neither see the export nor stop it", async () => {
  const source = `const seen = []
    const spy = (host, name) => { host[name] = () => { seen.push(name); return { unref() {} } } }
    for (const name of ['setTimeout', 'setInterval', 'setImmediate']) [globalThis, require('timers')].forEach((host) => spy(host, name))
    const { start } = require('@retrylens/sdk/node')
    for (const [host, name] of [[require('http'), 'request'], [require('net').Socket.prototype, 'connect'], [Math, 'random'], [Date, 'now'], [process, 'nextTick']]) spy(host, name)
    ${CALL}
    start().flush().then(() => { require('fs').writeSync(1, JSON.stringify(seen)); process.kill(process.pid) })`
  const { sink, stdout } = await run(CHECKOUT, ['--require', PRELOAD, '--eval', source])
  expect(stdout).toBe('[]')
  expect(sink.attempts()).toHaveLength(1)
})

test('a short program that records nothing sends nothing, and starts no thread', async () => {
  const source = "process.on('worker', () => console.log('thread')); setTimeout(() => {}, 300)"
  const { sink, stdout } = await run(CHECKOUT, ['--require', PRELOAD, '--eval', source])
  expect([sink.requests, stdout]).toEqual([[], ''])
})

test('on a Node that is too old, the program runs, with one warning', async () => {
  const cwd = projectForTest({ 'old.js': 'delete process.getBuiltinModule', 'main.js': "console.log('ran')" })
  const result = await run(cwd, ['-r', './old.js', '-r', PRELOAD, 'main.js'])
  expect(result).toMatchObject({ stdout: 'ran\n', stderr: expect.stringMatching(/^RetrylensWarning: .* too old.*\n$/) })
})

test("an error while a module loads has the same frames of the application's as without us", async () => {
  const cwd = projectForTest({
    'main.js': "require('./inner.js')",
    'inner.js': `const nested = (depth) => (depth ? nested(depth - 1) : new Error().stack.match(/(main|inner).js:\\d+/g))
      for (let depth = 0; depth < 4; depth++) console.log(nested(depth))`,
  })
  const [plain, preloaded] = await Promise.all([run(cwd, ['main.js']), run(cwd, ['-r', PRELOAD, 'main.js'])])
  expect(plain.stdout).toContain('main.js')
  expect(preloaded.stdout).toBe(plain.stdout)
})
