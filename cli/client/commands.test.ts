import { rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { scratchDir } from '../../store/test/open.ts'
import { spawnRetrylens, startTestService, type TestService } from '../../test/service.ts'
import { call, otlpRequest } from '../../test/spans.ts'
import { listenOnLoopback } from '../demo/listen.ts'

const HOSTILE = 'red\u001b[31m\u009b2J\u202egnp\nline'
const ACTIVE = /(?!\n)[\p{Cc}\u202e]/u
const tokens = { apiToken: 'reading-token-0123456789', ingestToken: 'writing-token-0123456789' }
const folder = scratchDir()
const began = Date.now() - 60_000
let service: TestService

async function retrylens(args: string[], env: NodeJS.ProcessEnv = {}) {
  const spawned = spawnRetrylens(args, {
    RETRYLENS_ENDPOINT: service.url,
    RETRYLENS_API_TOKEN: tokens.apiToken,
    RETRYLENS_INGEST_TOKEN: tokens.ingestToken,
    ...env,
  })
  return { code: await spawned.exited, output: spawned.output() }
}

function file(name: string, content: string | Buffer): string {
  writeFileSync(join(folder, name), content)
  return join(folder, name)
}

beforeAll(async () => {
  const config = file('retrylens.yaml', 'findings:\n  mute:\n    - { service: accepted }\n')
  service = await startTestService({ ...tokens, config })
  const order = { correlationId: 'order-1', time: began }
  const inner = { ...order, service: 'checkout', parentSequenceId: 'outer' }
  const many = (name: string) => Array.from({ length: 12 }, () => call(1, { service: name, time: began })).flat()
  await service.send([
    ...call(1, { ...order, sequenceId: 'outer', dependency: 'checkout', operation: 'order', durationMs: 50 }),
    ...call(0, {
      ...inner,
      time: began + 5,
      outcome: 'gave_up',
      stopReason: 'quota',
      errorClass: 'transient',
      statusCode: 503,
    }),
    ...call(0, { ...inner, time: began + 105 }),
    ...call(1, { correlationId: 'hostile', time: began, service: HOSTILE, operation: HOSTILE, message: HOSTILE }),
    ...many('in-step'),
    ...many('accepted'),
  ])
  await service.settle()
})
afterAll(async () => {
  await service.stop()
  rmSync(folder, { recursive: true })
})

it('prints rates as a table, worst first, and as JSON', async () => {
  const { code, output } = await retrylens(['rates', '--group-by', 'service', '--dependency', 'checkout'])
  expect(code).toBe(0)
  expect(output).toMatch(/^shop +1 +1 +50% +2\.00× +1 +0 +–$/m)
  expect((await retrylens(['rates', '--sort', '-calls', '--limit', '1'])).output).toMatch(/^1 of \d+ rows\. Raise/m)
  const json = await retrylens(['rates', '--json', '--service', 'in-step', '--group-by', 'none'])
  expect(JSON.parse(json.output).rows).toMatchObject([{ attempts: 24, recovered: 12 }])
})

it('draws nested calls under the attempt that made them', async () => {
  const { output } = await retrylens(['sequence', 'order-1'])
  expect(output.split('\n').slice(3, -1)).toEqual([
    'shop → checkout · order: recovered',
    expect.stringMatching(/^ {2}#1 +░+ +50 ms +transient$/),
    '    checkout → payments · charge: gave up (quota)',
    expect.stringMatching(/^ {6}#1 +░+ +10 ms +transient, HTTP 503$/),
    expect.stringMatching(/^ {2}#2 +·+█+ +90 ms +50 ms +ok$/),
    '    checkout → payments · charge: succeeded',
    expect.stringMatching(/^ {6}#1 +█+ +10 ms +ok$/),
  ])
})

it.each([['rates'], ['rates', '--json'], ['sequence', 'hostile'], ['sequence', `none${HOSTILE}`]])(
  "keeps users' text from acting on the terminal: %s",
  async (...args) => {
    const { output } = await retrylens(args)
    expect(output).toContain('red')
    expect(output).not.toMatch(ACTIVE)
  },
)

it.each([
  [['--fail-on', 'warning'], 1, 'Failed: 1 finding at warning or worse.'],
  [['--fail-on', 'critical'], 0, 'Waits have no jitter'],
  [['--fail-on', 'info', '--service', 'accepted'], 0, '1 muted'],
  [['--fail-on', 'info', '--service', 'mistyped'], 2, 'Nothing to judge'],
  [['--fail-on', 'dire'], 2, 'critical, warning, info'],
  [['--from', 'yesterday'], 2, 'from must be'],
])('findings %j exits with %i', async (args, code, text) => {
  expect(await retrylens(['findings', ...args])).toEqual({ code, output: expect.stringContaining(text) })
})

it('says when there is nothing to show', async () => {
  expect(await retrylens(['alerts', '--state', 'resolved'])).toEqual({ code: 0, output: 'No alerts.\n' })
  expect(await retrylens(['incidents', '--state', 'resolved'])).toEqual({ code: 0, output: 'No incidents.\n' })
  expect(await retrylens(['report', 'none'])).toEqual({ code: 1, output: expect.stringMatching(/incident/i) })
  expect(await retrylens(['sequence', 'none'])).toEqual({ code: 1, output: 'No stored attempt has the ID "none".\n' })
})

it('says in one line that the service is not there, or wants a token', async () => {
  const server = createServer()
  const gone = await listenOnLoopback(server)
  server.close()
  for (const args of [['rates'], ['import', file('one.json', JSON.stringify(otlpRequest(call(0))))]]) {
    const absent = await retrylens(args, { RETRYLENS_ENDPOINT: gone })
    expect(absent).toEqual({ code: 2, output: expect.stringMatching(/^Cannot reach Retrylens at .*\n$/) })
    const refused = await retrylens(args, { RETRYLENS_API_TOKEN: '', RETRYLENS_INGEST_TOKEN: '' })
    expect(refused).toEqual({ code: 2, output: expect.stringMatching(/^The service needs a token.*\n$/) })
  }
})

describe('import', () => {
  const exported = (name: string) => otlpRequest(call(2, { service: name, time: began }))
  const attemptsOf = async (name: string) => {
    await service.settle()
    return (await service.get(`/api/v1/rates?service=${name}`)).rows[0].attempts
  }

  it('counts a file once, however it is laid out and however often it is sent', async () => {
    const requests = [exported('imported'), exported('imported')]
    const lines = file('lines.jsonl', requests.map((request) => `${JSON.stringify(request)}\n`).join(''))
    const windows = file('windows.json', `\ufeff${JSON.stringify(requests[0], null, 2).replaceAll('\n', '\r\n')}`)
    expect(await retrylens(['import', lines, windows])).toEqual({
      code: 0,
      output: 'Sent 9 spans, 9 of them retry attempts.\n',
    })
    expect(await attemptsOf('imported')).toBe(6)
  })

  it('keeps the neighbours of a broken line and of a rejected span, and names both', async () => {
    const [first, cut, last] = [1, 2, 3].map(() => JSON.stringify(exported('damaged')))
    const old = JSON.stringify(otlpRequest(call(0, { time: Date.UTC(2001, 0) })))
    const { code, output } = await retrylens([
      'import',
      file('bad.jsonl', [first, cut?.slice(0, 99), old, last].join('\n')),
    ])
    expect(code).toBe(1)
    expect(output).toMatch(/rejected 1\..*bad\.jsonl, line 2: not valid JSON.*The service says/s)
    expect(await attemptsOf('damaged')).toBe(6)
  })

  it.each([
    ['packed.zst', Buffer.from([0, 0, 0, 9, 0x28, 0xb5, 0x2f, 0xfd]), 'not UTF-8 text'],
    ['jaeger.json', '{"data":[]}', 'no "resourceSpans"'],
    ['empty.json', '', 'No spans found'],
  ])('explains %s', async (name, content, text) => {
    expect(await retrylens(['import', file(name, content)])).toEqual({ code: 1, output: expect.stringContaining(text) })
  })

  it('sends again when the service is busy', async () => {
    const statuses = [503, 200]
    const busy = createServer((request, response) => {
      const headers = { 'content-type': 'application/json', 'retry-after': '0' }
      request.resume().on('end', () => response.writeHead(statuses.shift() ?? 500, headers).end('{}'))
    })
    onTestFinished(() => void busy.close())
    const path = file('busy.json', JSON.stringify(exported('busy')))
    const { code } = await retrylens(['import', path], { RETRYLENS_ENDPOINT: await listenOnLoopback(busy) })
    expect([code, statuses]).toEqual([0, []])
  })
})
