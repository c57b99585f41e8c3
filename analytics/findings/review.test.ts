import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import type { Store } from '../../store/index.ts'
import { openTestStore, type PartialAttempt, record } from '../../store/test/open.ts'
import { review } from './review.ts'
import { findingsSettingsSchema } from './settings.ts'
import { call, fullJitter, NOT_FOUND, type Script, seeded, THROTTLED, UNAVAILABLE } from './test/traffic.ts'

const from = Math.floor(Date.now() / 3_600_000 - 3) * 3_600_000
const to = from + 3_600_000
const random = seeded(6)
const jitter = fullJitter(random)
const sometimes = (share: number, failure: PartialAttempt) => () => (random() < share ? failure : undefined)
const spread = (calls: number, make: (time: number) => PartialAttempt[]) =>
  Array.from({ length: calls }, () => make(from + random() * 3_000_000)).flat()

let store: Store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

async function findingsOf(service: string, script: Partial<Script>, fields: PartialAttempt = {}, calls = 300) {
  const whole = { answer: sometimes(0.4, UNAVAILABLE), wait: jitter, ...script }
  await record(
    store,
    spread(calls, (time) => call(random, time, { service, ...fields }, whole)),
  )
  return (await review(store, { from, to, series: [{ service }] })).findings
}

const P_RETRY = { library: 'p-retry', libraryVersion: '7.1.1' }
const RESET: PartialAttempt = { errorType: 'ECONNRESET' }
/** A fifth of the calls can never succeed; the rest need two attempts at most. */
function poisoned(): Script['answer'] {
  let draw = 0
  return (attempt) => {
    if (attempt === 1) draw = random()
    return draw < 0.2 || (draw < 0.4 && attempt === 1) ? UNAVAILABLE : undefined
  }
}

describe('a planted fault is found, and nothing else', () => {
  const faults: [string, string, Partial<Script>, PartialAttempt?][] = [
    [
      'permanent_retried',
      '404s',
      { answer: (n) => (n > 1 || random() < 0.2 ? NOT_FOUND : undefined), retriesPermanent: true },
    ],
    ['unsafe_retry', 'resets', { answer: sometimes(0.2, RESET) }, { idempotent: false }],
    ['unsafe_retry', '503s', {}, { idempotent: false }],
    ['no_backoff', 'no wait', { wait: () => 0 }],
    ['no_backoff', 'jittered but level', { wait: () => 100 + 50 * random() }],
    ['no_jitter', 'seconds', { wait: (n) => 1000 * 2 ** (n - 1) }],
    ['no_jitter', 'tenths', { wait: (n) => 100 * 2 ** (n - 1) }],
    ['retry_after_ignored', '429s', { answer: sometimes(0.3, THROTTLED), wait: (n) => jitter(n, {}) }],
    ['unbounded', 'attempts', { answer: sometimes(0.7, UNAVAILABLE), maxAttempts: 11 }],
    ['unbounded', 'waits', { wait: (n) => (1 + random()) * 40_000 * 2 ** (n - 1) }],
    ['futile_attempts', 'poisoned calls', { answer: poisoned(), maxAttempts: 5 }],
  ]
  it.each(faults)('%s: %s', async (kind, name, script, fields) => {
    const findings = await findingsOf(`${kind} ${name}`, script, fields)
    expect(findings.map((finding) => finding.kind)).toEqual([kind])
    expect(findings[0]?.examples[0]).toMatch(/^order-/)
    expect(JSON.stringify(findings)).not.toMatch(/NaN|null|undefined/)
  })

  it('speaks in the terms of the library', async () => {
    const [futile] = await findingsOf('terms', { answer: poisoned(), maxAttempts: 5 }, P_RETRY)
    expect(futile?.advice).toBe('Stop after 2 attempts. With p-retry, set `retries: 1`.')
  })

  it('takes waits from the gaps between spans that state none', async () => {
    const script = { answer: sometimes(0.4, UNAVAILABLE), wait: (n: number) => 500 * n }
    const attempts = spread(100, (time) => call(random, time, { service: 'bare' }, script))
    await record(
      store,
      attempts.map((attempt) => ({ ...attempt, backoffMs: undefined })),
    )
    expect((await review(store, { from, to, series: [{ service: 'bare' }] })).findings).toMatchObject([
      { kind: 'no_jitter' },
    ])
  })
})

describe('no finding', () => {
  const innocent: [string, Partial<Script>, PartialAttempt?, number?][] = [
    ['waits that the server dictated', { answer: sometimes(0.4, THROTTLED), wait: () => 2000 }],
    ['long waits that the server asked for', { answer: sometimes(0.4, { ...THROTTLED, retryAfterMs: 90_000 }) }],
    ['unknown errors', { answer: sometimes(0.3, { errorClass: 'unknown' }) }],
    ['permanent errors that pass', { answer: sometimes(0.4, NOT_FOUND), retriesPermanent: true }],
    ['writes that never arrived', { answer: sometimes(0.4, { errorType: 'ECONNREFUSED' }) }, { idempotent: false }],
    ['writes that were throttled', { answer: sometimes(0.4, THROTTLED) }, { idempotent: false }],
    ['unknown idempotency', { answer: sometimes(0.4, RESET) }],
    ['one immediate retry, then backoff', { wait: (n) => (n === 1 ? 0 : jitter(n, {})) }],
    ['an outage', { answer: (_, time) => (Math.abs(time - from - 1e6) < 4e5 ? UNAVAILABLE : undefined) }],
    ['thin traffic', { answer: () => RESET, wait: () => 0 }, { idempotent: false }, 2],
  ]
  it.each(innocent)('%s', async (name, script, fields, calls) => {
    expect(await findingsOf(name, script, fields, calls)).toEqual([])
  })

  it('in 100 healthy series of every size, a third of them with an outage', async () => {
    const attempts = Array.from({ length: 100 }, (_, index) => {
      const [flaky, down] = [random() * 0.3, from + random() * 2e6]
      const outageMs = index % 3 === 0 ? 20_000 + random() * 500_000 : 0
      const base = [50, 100, 1000][index % 3] ?? 0
      const script: Script = {
        maxAttempts: 2 + (index % 4),
        wait:
          index % 2
            ? fullJitter(random, base)
            : (n, last) => (last.retryAfterMs ?? 0) + base * 2 ** n * (0.5 + random() / 2),
        answer(_, time) {
          if (time > down && time < down + outageMs) return UNAVAILABLE
          return random() < flaky
            ? [UNAVAILABLE, UNAVAILABLE, THROTTLED, NOT_FOUND][Math.floor(random() * 4)]
            : undefined
        },
      }
      const fields = { environment: 'healthy', service: `service-${index}`, idempotent: true }
      return spread(Math.round(10 * 200 ** random()), (time) => call(random, time, fields, script))
    })
    await record(store, attempts.flat())
    const result = await review(store, { from, to, series: [{ environment: 'healthy' }] })
    expect(result).toMatchObject({ findings: [], reviewed: { attempts: attempts.flat().length, share: 1 } })
  })
})

describe('nested retries', () => {
  /** Each layer's every attempt makes `fanOut` calls to the next, and all fail. */
  function layers(
    environment: string,
    limits: number[],
    time: number,
    fanOut = 1,
    parent = '',
    depth = 0,
  ): PartialAttempt[] {
    const fields = { environment, service: `tier-${depth}`, parentSequenceId: parent, ...P_RETRY }
    const script = { answer: () => UNAVAILABLE, wait: fullJitter(random, 1000), maxAttempts: limits[depth] }
    return call(random, time, fields, script).flatMap((attempt) => [
      attempt,
      ...Array.from({ length: depth + 1 < limits.length ? fanOut : 0 }, () =>
        layers(environment, limits, (attempt.time ?? 0) + 1, fanOut, attempt.sequenceId, depth + 1),
      ).flat(),
    ])
  }
  async function nested(limits: number[], fanOut = 1) {
    const environment = `${limits} ${fanOut}`
    await record(
      store,
      spread(8, (time) => layers(environment, limits, time, fanOut)),
    )
    const { findings } = await review(store, { from, to, series: [{ environment, service: 'tier-1' }] })
    return findings.filter(({ kind }) => kind === 'nested_retries')
  }

  it.each([
    [[3, 3], 1, 9],
    [[2, 3, 4], 1, 24],
    [[3, 1, 3], 1, 9],
    [[2, 2], 4, 4],
  ])('layers of %j attempts with fan-out %i multiply by %i', async (limits, fanOut, multiple) => {
    const findings = await nested(limits, fanOut)
    expect(findings).toHaveLength(1)
    expect(findings[0]).toMatchObject({ service: 'tier-0', advice: expect.stringMatching(/`retries: 0`/) })
    expect(findings[0]?.evidence[0]?.value).toBe(multiple)
    expect(findings[0]?.chain?.map(({ attempts, keep }) => [attempts, keep])).toEqual(
      limits.map((limit, depth) => [limit, depth === limits.length - 1]),
    )
  })

  it.each([[[1, 3]], [[3, 1]]])('are not found where one layer retries: %j', async (limits) => {
    expect(await nested(limits, 3)).toEqual([])
  })
})

it('counts a resent span once', async () => {
  const script = { answer: sometimes(0.4, RESET), wait: jitter }
  const attempts = spread(50, (time) => call(random, time, { service: 'twice', idempotent: false }, script)).map(
    (attempt, index) => ({ ...attempt, spanId: `${index + 1}`.padStart(16, '0'), traceId: '1'.repeat(32) }),
  )
  await record(store, attempts)
  await record(store, attempts)
  const { findings } = await review(store, { from, to, series: [{ service: 'twice' }] })
  expect(findings[0]?.affected).toBe(attempts.filter(({ attempt }) => attempt !== 1).length)
})

it('ranks by severity, and sets muted findings apart', async () => {
  await findingsOf("it's <bad>", { wait: () => 0 }, { idempotent: false })
  const query = { from, to, series: [{ service: "it's <bad>" }] }
  expect((await review(store, query)).findings.map(({ kind }) => kind)).toEqual(['unsafe_retry', 'no_backoff'])
  const { mute } = findingsSettingsSchema.parse({
    mute: [{ kind: 'unsafe_retry', dependency: 'payments', reason: 'deduplicated' }, { service: 'another' }],
  })
  expect(await review(store, query, mute)).toMatchObject({
    findings: [{ kind: 'no_backoff' }],
    muted: [{ kind: 'unsafe_retry', reason: 'deduplicated' }],
  })
  expect(findingsSettingsSchema.safeParse({ mute: [{ reason: 'everything' }] }).success).toBe(false)
})

it('finds a fault among more series than one query measures', async () => {
  const environment = 'wide'
  const once = { answer: (attempt) => (attempt === 1 ? UNAVAILABLE : undefined), wait: jitter }
  await record(store, [
    ...Array.from({ length: 1600 }, (_, at) =>
      call(random, from + at, { environment, operation: `${at}` }, once),
    ).flat(),
    ...spread(5, (time) => call(random, time, { environment, operation: 'pay', idempotent: false }, once)),
  ])
  const { findings, reviewed } = await review(store, { from, to, series: [{ environment }] })
  expect(findings).toMatchObject([{ kind: 'unsafe_retry', operation: 'pay', affected: 5 }])
  expect(reviewed).toMatchObject({ attempts: 3210, complete: true })
})
