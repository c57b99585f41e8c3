import { expect, test } from 'vitest'
import { closedEndpoint, projectForTest, runProgram, serveForTest, sinkForTest } from '../../test/program.ts'

const prelude = `
  import { observe } from '@retrylens/sdk'
  import { start } from '@retrylens/sdk/node'
  const call = () => observe({ operation: 'work' }, (attempt) => attempt(() => 1))
  const calls = (count) => { for (let index = 0; index < count; index++) call() }
  const backOff = () => observe({ operation: 'stuck' }, (attempt) => {
    try { attempt(() => { throw new Error() }) } catch { return new Promise(() => {}) }
  })
`
const run = (endpoint: string, source: string, nodeArguments: string[] = []) =>
  runProgram(prelude + source, { env: { RETRYLENS_ENDPOINT: endpoint }, nodeArguments })

const PERMISSION = process.allowedNodeEnvironmentFlags.has('--permission')
  ? '--permission'
  : '--experimental-permission'
const NETWORK = process.allowedNodeEnvironmentFlags.has('--allow-net') ? ['--allow-net'] : []

test.each([
  ['with a thread', []],
  ['where threads are forbidden', [PERMISSION, '--allow-fs-read=*', ...NETWORK]],
])("%s, a script flushes by itself, and keeps its exit code and its handlers' number of runs", async (_, flags) => {
  const sink = await sinkForTest()
  const source = `process.on('beforeExit', () => console.log('before'))
    start()
    process.on('beforeExit', () => console.log('after'))
    calls(5000)
    backOff()
    process.exitCode = 3`
  expect(await run(sink.endpoint, source, flags)).toMatchObject({ stdout: 'before\nafter\n', code: 3 })
  expect(sink.figures({ operation: 'work' }).attempts).toBe(5000)
  expect(sink.attempts({ operation: 'stuck' })).toMatchObject([{ outcome: 'failure' }])
})

test.each([
  ['process.exit()', 'process.exit(4)', 4],
  ['an uncaught exception', "setImmediate(() => { throw new Error('fatal') })", 1],
  ['an unhandled rejection', "Promise.reject(new Error('fatal'))", 1],
  ['a signal handler that exits', "process.on('SIGTERM', () => process.exit(143)); process.kill(process.pid)", 143],
  ['an exit handler that exits', "process.on('exit', () => process.exit(5)); process.exit()", 5],
  ['an exit that does not wait for shutdown()', 'start().shutdown(); process.exit()', 0],
])('%s loses nothing that had ended', async (_, ending, code) => {
  const sink = await sinkForTest()
  const result = await run(sink.endpoint, `start(); calls(1500); backOff(); setInterval(() => {}, 1000); ${ending}`)
  expect(result).toMatchObject({ code, stderr: code === 1 ? expect.stringContaining('Error: fatal') : '' })
  await expect.poll(() => sink.figures().attempts).toBe(1501)
})

test('a process whose folder has been deleted, where Node starts no thread, still sends', async () => {
  const sink = await sinkForTest()
  const source = `import fs from 'node:fs'
    start()
    process.chdir(${JSON.stringify(projectForTest({}))})
    fs.rmSync(process.cwd(), { recursive: true })
    calls(3)
    await start().flush()
    calls(2)`
  expect(await run(sink.endpoint, source)).toMatchObject({ code: 0, stderr: '' })
  expect(sink.figures().attempts).toBe(5)
})

test("what the application's own exit handler records is sent too", async () => {
  const sink = await sinkForTest()
  await run(sink.endpoint, "start(); process.on('exit', call)")
  await expect.poll(() => sink.attempts()).toHaveLength(1)
})

test('a signal kills as before, and a failure whose call still backs off has been counted by then', async () => {
  const sink = await sinkForTest()
  const counted = await serveForTest(async (_, response) => {
    await expect.poll(() => sink.attempts(), { timeout: 20_000 }).toHaveLength(1)
    response.end()
  })
  const source = `start(); backOff(); await fetch('${counted}'); process.kill(process.pid); setInterval(() => {}, 1000)`
  expect(await run(sink.endpoint, source)).toMatchObject({ signal: 'SIGTERM', stderr: '' })
  expect(sink.attempts({ operation: 'stuck' })).toMatchObject([{ outcome: 'failure' }])
})

test('an unreferenced timer that keeps recording does not keep the process', async () => {
  const sink = await sinkForTest()
  expect(await run(sink.endpoint, 'start(); call(); setInterval(call, 1).unref()')).toMatchObject({ code: 0 })
})

test.each([
  ['is missing', closedEndpoint, 'ECONNREFUSED'],
  ['never answers', () => serveForTest(() => {}), 'no answer'],
])('a script ends, with one warning, when the collector %s', async (_name, endpoint, reason) => {
  const result = await run(await endpoint(), 'start(); call()')
  expect(result.code).toBe(0)
  expect(result.stderr.trim().split('\n')).toEqual([expect.stringContaining(reason)])
})

test.each([
  ['shutdown', 'await start().shutdown({ timeoutMs: 1000 }); setInterval(() => {}, 1000)'],
  ['a natural exit', ''],
])('at %s, what a slow collector would take minutes over is folded, and the counts are whole', async (_, ending) => {
  const sink = await sinkForTest()
  sink.answerAfterMs = 8000
  const fail = "observe({ operation: 'work' }, (attempt) => attempt(() => ({ status: 503, headers: {} })))"
  void run(sink.endpoint, `start(); for (let index = 0; index < 30_000; index++) ${fail}; ${ending}`)
  await expect.poll(() => sink.figures().failed, { timeout: 30_000, interval: 200 }).toBe(30_000)
  expect(sink.attempts().length).toBeLessThan(5000)
})
