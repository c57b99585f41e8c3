import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { type ExpectStatic, type TestContext, test } from 'vitest'
import { figuresOf } from '../sink.ts'
import { FIXTURES, REGISTER, startStage } from './run.ts'

const HTTP = { operation: 'GET /things/{id}', attemptsAt400: 1, redirects: true, idempotent: true }
/** A generic loop is named after the request that it sends. */
const LOOP = { ...HTTP, attemptsAt400: 3 }
const VENDOR = { ...HTTP, operation: 'GET /v1/models/{id}', plansBackoff: true }

interface Expected {
  operation: string
  /** Generic loops retry whatever is thrown. */
  attemptsAt400: number
  redirects?: boolean
  idempotent?: boolean
  plansBackoff?: boolean
  dependency?: string
}

const CLIENTS: Record<string, Expected> = {
  'p-retry': LOOP,
  'async-retry': LOOP,
  'exponential-backoff': LOOP,
  cockatiel: { ...LOOP, plansBackoff: true },
  'axios-retry': { ...HTTP, plansBackoff: true },
  got: HTTP,
  ky: HTTP,
  'undici RetryAgent': { ...HTTP, redirects: false },
  'undici interceptor': { ...HTTP, redirects: false },
  gaxios: HTTP,
  'aws-sdk': { operation: 'DescribeTable', dependency: 'DynamoDB', attemptsAt400: 1 },
  openai: VENDOR,
  '@anthropic-ai/sdk': VENDOR,
  stripe: { ...VENDOR, operation: 'POST /v1/customers/{id}', redirects: false },
}

const CLASSES = { 400: 'permanent', 429: 'throttle', 500: 'transient', 503: 'transient', reset: 'transient' }
const isRetrying = (call: unknown) => !/^(poll|page|moved|ok-100)/.test(String(call))

async function run(context: TestContext, client: string, args: string[]) {
  const stage = await startStage(context)
  const { warnings } = await stage.node(args, {
    CLIENT: client,
    REDIRECTS: CLIENTS[client].redirects ? '1' : '',
  })
  context.expect(warnings).toEqual([])
  return stage
}

type Run = Awaited<ReturnType<typeof run>>

function expectTheTruth(expect: ExpectStatic, client: string, { sink, upstream }: Run) {
  const expected = CLIENTS[client]
  const calls = [...new Set(upstream.log.map(({ call }) => call))].filter(isRetrying)
  expect(calls).toHaveLength(56)
  for (const call of calls) {
    const answers = upstream.requestsOf(call).map(({ answer }) => answer)
    const attempts = sink.attempts({ correlationId: call })
    const gaveUp = answers.length === 3 ? 'max_attempts' : 'permanent'
    const truth = answers.map((answer, index) => ({
      attempt: index + 1,
      sequenceId: attempts[0]?.sequenceId,
      parentSequenceId: undefined,
      library: client.split(' ')[0],
      operation: expected.operation,
      dependency: expected.dependency ?? upstream.host,
      maxAttempts: 3,
      idempotent: expected.idempotent,
      outcome: answer === 200 ? 'success' : index + 1 < answers.length ? 'retry' : 'gave_up',
      errorClass: CLASSES[answer],
      retryAfterMs: answer === 429 ? 1000 : undefined,
      ...(answer !== 200 && { statusCode: answer === 'reset' ? undefined : answer }),
      ...(answer !== 200 && index + 1 === answers.length && { stopReason: gaveUp }),
    }))
    expect(attempts, call).toMatchObject(truth)
  }

  const inTurn = sink
    .attempts()
    .filter(({ correlationId }) => isRetrying(correlationId) && /-0$/.test(`${correlationId}`))
  expect(figuresOf(inTurn)).toMatchObject({ calls: 6, attempts: 11 + expected.attemptsAt400, recovered: 3, failed: 2 })

  const [first, second] = sink.attempts({ correlationId: 'flaky-0' })
  expect(first.backoffMs).toBe(0)
  expect(second.backoffMs).toBeGreaterThan(client === 'aws-sdk' ? 0 : 15)
  if (expected.plansBackoff) expect(second.plannedBackoffMs).toBeGreaterThanOrEqual(20)

  const repeated = figuresOf(sink.attempts().filter(({ correlationId }) => !isRetrying(correlationId)))
  expect(repeated).toMatchObject({ calls: expected.redirects ? 10 : 9, retries: 0, failed: 0 })
  expect(sink.sequences()).toHaveLength(56 + repeated.calls)
}

function versionOf(expect: ExpectStatic, client: string) {
  // An AWS client states the version of the release before it.
  if (client === 'aws-sdk') return expect.stringMatching(/^3\.\d{3,4}\.\d+$/)
  const manifest = join(FIXTURES, '../../../node_modules', client.split(' ')[0], 'package.json')
  return JSON.parse(readFileSync(manifest, 'utf8')).version
}

// The slowest first, and all in one list: most of their time is spent waiting.
for (const client of Object.keys(CLIENTS).reverse()) {
  test.concurrent(`${client} in an ES module is recorded exactly, with its version`, async (context) => {
    const watched = await run(context, client, [...REGISTER, 'app.mjs'])
    expectTheTruth(context.expect, client, watched)
    context
      .expect(new Set(watched.sink.attempts().map((each) => each.libraryVersion)))
      .toEqual(new Set([versionOf(context.expect, client)]))
  })

  test.concurrent(`${client} in CommonJS is recorded exactly`, async (context) => {
    expectTheTruth(context.expect, client, await run(context, client, [...REGISTER, 'app.cjs']))
  })

  test.concurrent(`${client} with its adapter applied by hand is recorded exactly`, async (context) => {
    expectTheTruth(context.expect, client, await run(context, client, ['by-hand.mjs']))
  })
}
