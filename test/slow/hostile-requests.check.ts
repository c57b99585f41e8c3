import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { request } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import protobuf from 'protobufjs/minimal.js'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { encodeJson, encodeProtobuf } from '../../bench/load/encode.ts'
import { cpuSeconds, memoryMib } from '../../bench/load/measure.ts'
import { live, traffic, USUAL } from '../../bench/load/traffic.ts'
import { scratchDir } from '../../store/test/open.ts'
import { type SpawnedService, spawnService } from '../service.ts'

const MIB = 2 ** 20
const PROTOBUF = 'application/x-protobuf'
/** Past this the service would end, and every later test would fail. */
const HEAP_CAP = { NODE_OPTIONS: '--max-old-space-size=384' }

const dataDir = scratchDir()
let service: SpawnedService
beforeAll(async () => {
  service = await spawnService(['--data-dir', dataDir], HEAP_CAP)
})
afterAll(async () => {
  await service.kill('SIGKILL')
  rmSync(dataDir, { recursive: true })
})

async function post(bytes, contentType = 'application/json') {
  const headers = { 'content-type': contentType, 'content-encoding': 'gzip' }
  const answer = await fetch(`${service.url}/v1/traces`, {
    method: 'POST',
    headers,
    body: gzipSync(bytes, { level: 1 }),
  })
  await answer.arrayBuffer()
  return answer.status
}

const filled = (pattern) => Buffer.alloc(60 * MIB, pattern)
const json = (before, pattern, after) => Buffer.concat([Buffer.from(before), filled(pattern), Buffer.from(after)])
/** The bytes as the innermost of nested fields, whose tags are given outermost first. */
const nested = (tags, bytes) =>
  tags.reduceRight((inner, tag) => protobuf.Writer.create().uint32(tag).bytes(inner).finish(), bytes)
const SPANS = '{"resourceSpans":[{"scopeSpans":[{"spans":['

test.each([
  ['empty resources', () => json('{"resourceSpans":[', '{},', '{}]}')],
  ['empty spans', () => json(SPANS, '{},', '{}]}]}]}')],
  ['opening brackets', () => filled('[')],
  ['opening brackets in a span', () => json(SPANS, '[', '')],
  ["a resource's empty attributes", () => json('{"resourceSpans":[{"resource":{"attributes":[', '{},', '{}]}}]}')],
  ['empty lists', () => json('{"a":[[[', '[],', '[]]]]}')],
  ['empty protobuf resources', () => filled(Buffer.of(0x0a, 0)), PROTOBUF],
  ['empty protobuf spans', () => nested([0x0a, 0x12], filled(Buffer.of(0x12, 0))), PROTOBUF],
  ["a protobuf span's empty attributes", () => nested([0x0a, 0x12, 0x12], filled(Buffer.of(0x4a, 0))), PROTOBUF],
  ['unknown protobuf fields', () => filled(Buffer.of(0x78, 0)), PROTOBUF],
])('60 MiB of %s is refused cheaply', async (_, body, contentType = undefined) => {
  const { pid } = service.child
  const mainThread = () => cpuSeconds(`${pid}/task/${pid}`)
  const before = mainThread()
  expect(await post(body(), contentType)).toBe(413)
  expect(mainThread() - before).toBeLessThan(3)
  expect(memoryMib(pid, 'VmHWM')).toBeLessThan(1024)
})

test.each([
  [encodeJson, 60_000],
  [encodeProtobuf, 120_000],
])(
  'a real batch near the largest size is taken whole, and others are answered meanwhile (%#)',
  async (encode, spans) => {
    const seed = spans
    const batch = [...traffic({ ...USUAL, seed, series: 10, spans, spansPerRequest: spans, timeAt: live })].flat()
    const { bytes, contentType } = encode(batch)
    expect(bytes.length / MIB).toSatisfy((size) => size > 40 && size < 64)
    const counted = async () => (await service.get('/api/v1/rates?to=now%2B1m')).rows[0].attempts
    const before = await counted()
    const state = { status: 0, answered: 0 }
    const posted = post(bytes, contentType).then((status) => (state.status = status))
    while (state.status === 0) state.answered += Number((await service.send([])).ok)
    await posted
    expect(state.status).toBe(200)
    expect(state.answered).toBeGreaterThan(5)
    await expect.poll(counted, { timeout: 60_000 }).toBe(before + batch.length)
  },
)

test('two uploads that stall at 48 MiB hold up nobody', async () => {
  const headers = { 'content-type': PROTOBUF, 'content-length': 60 * MIB }
  const stalled = [1, 2].map(() =>
    request(`${service.url}/v1/traces`, { method: 'POST', headers }).on('error', () => {}),
  )
  const evicted = Promise.any(stalled.map((upload) => once(upload, 'response')))
  await Promise.all(stalled.map((upload) => new Promise((resolve) => upload.write(Buffer.alloc(48 * MIB), resolve))))
  for (let round = 0; round < 10; round++) {
    expect((await service.send(Array.from({ length: 500 }, () => ({})))).status).toBe(200)
  }
  expect((await evicted)[0].statusCode).toBe(503)
  for (const upload of stalled) upload.destroy()
})

test.each([
  ['V8 runs out of memory', 'for (const held = []; ; ) held.push(new Array(1e6).fill(1))'],
  ['an exception is not caught', 'throw new Error("fatal")'],
  ['native code faults', 'process.kill(process.pid, "SIGSEGV")'],
])('when %s the process ends, and another can take its data', async (_, code) => {
  await service.kill()
  const preload = `data:text/javascript,${encodeURIComponent(`process.on("SIGUSR2", () => { ${code} })`)}`
  service = await spawnService(['--data-dir', dataDir], {
    NODE_OPTIONS: `--max-old-space-size=200 --import=${preload}`,
  })
  await service.send([{}])
  await service.get('/api/v1/status')
  // The engine's own handler would sleep for five minutes.
  const ending = await Promise.race([service.kill('SIGUSR2'), sleep(60_000, 'still there', { ref: false })])
  expect([1, null]).toContain(ending)
})
