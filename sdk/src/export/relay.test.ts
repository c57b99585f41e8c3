import { expect, test } from 'vitest'
import { PRELOAD, projectForTest, sinkForTest, startNode } from '../../test/program.ts'

const CALLS = `
  const { parentPort, Worker, workerData } = require('node:worker_threads')
  const { observe } = require('@retrylens/sdk')
  const { start } = require('@retrylens/sdk/node')
  const call = (status) => observe({ operation: 'work' }, (attempt) => attempt(() => ({ status, headers: {} })))
  const backOff = () => observe({ operation: 'stuck' }, (attempt) => {
    attempt(() => ({ status: 503, headers: {} }))
    return new Promise(() => {})
  })
  const done = () => { parentPort.postMessage(0); setInterval(() => {}, 1000) }
  const job = (file, options) => new Promise((resolve) => {
    const worker = new Worker(file, options).once('message', () => worker.terminate().then(resolve))
  })
`

async function run(scripts: Record<string, string>, env = {}, preload = ['--require', PRELOAD]) {
  const sink = await sinkForTest()
  const files = Object.fromEntries(Object.entries(scripts).map(([name, source]) => [`${name}.js`, CALLS + source]))
  const cwd = projectForTest({ 'package.json': '{ "name": "jobs" }', ...files })
  const result = await startNode([...preload, 'main.js'], { cwd, env: { RETRYLENS_ENDPOINT: sink.endpoint, ...env } })
    .ended
  return { sink, ...result }
}

test.each(['always_on', 'always_off'])('workers that are terminated lose nothing (sampler %s)', async (sampler) => {
  const { sink, stderr } = await run(
    { main: "for (let index = 0; index < 3; index++) job('./job.js')", job: 'call(200); call(503); backOff(); done()' },
    { OTEL_TRACES_SAMPLER: sampler },
  )
  expect(stderr).toBe('')
  expect(sink.figures({ service: 'jobs' })).toMatchObject({ attempts: 9, failed: 3 })
  expect(sink.attempts({ operation: 'stuck', outcome: 'failure' })).toHaveLength(3)
})

test("process.exit() loses nothing of a worker's worker, even if the main thread has not turned since", async () => {
  const { sink } = await run({
    main: `const flag = new Int32Array(new SharedArrayBuffer(4))
      new Worker('./outer.js', { workerData: flag })
      Atomics.wait(flag, 0, 0)
      process.exit()`,
    outer: "call(200); new Worker('./inner.js', { workerData })",
    inner: 'call(503); Atomics.store(workerData, 0, 1); Atomics.notify(workerData, 0)',
  })
  expect(sink.figures()).toMatchObject({ attempts: 2, failed: 1 })
})

test('a worker keeps a name of its own, and its flush waits for the collector', async () => {
  const { sink, signal } = await run({
    main: "call(200); job('./named.js').then(() => job('./other.js', { env: { OTEL_SERVICE_NAME: 'other' } })).then(() => process.kill(process.pid))",
    named: "start({ serviceName: 'named' }); call(200); done()",
    other: 'const telemetry = start(); call(200); telemetry.flush().then(done)',
  })
  expect(signal).toBe('SIGTERM')
  expect(sink.attempts().map(({ service }) => service)).toEqual(['jobs', 'named', 'other'])
})

test.each([
  ['runs no SDK', "new Worker('./job.js')", []],
  ['has shut down', "start().shutdown().then(() => new Worker('./job.js'))", undefined],
])('a worker sends by itself if the main thread %s', async (_, main, preload) => {
  const { sink } = await run({ main, job: 'start(); call(200); process.exit()' }, {}, preload)
  expect(sink.attempts()).toHaveLength(1)
})
