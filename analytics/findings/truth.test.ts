import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { type PartialAttempt, record, scratchDir } from '../../store/test/open.ts'
import { spawnRetrylens, startTestService, type TestService } from '../../test/service.ts'
import { forwardedRequests } from './test/layers.ts'
import { call, fullJitter, type Script, seeded, times, UNAVAILABLE } from './test/traffic.ts'

const HOUR = 3_600_000
const from = Math.floor(Date.now() / HOUR - 14) * HOUR
const random = seeded(13)
const folder = scratchDir()
const failsFirst = (failures: number, fields: Partial<Script> = {}): Script => ({
  answer: (attempt) => (attempt <= failures ? UNAVAILABLE : undefined),
  wait: fullJitter(random),
  maxAttempts: 4,
  ...fields,
})

let service: TestService
const store = (attempts: PartialAttempt[]) => record(service.store, attempts)
const ask = (route: string, query: string) => service.get(`/api/v1/${route}?from=${from}&${query}`)
async function gate(...args: string[]) {
  const spawned = spawnRetrylens(['findings', '--from', `${from}`, '--fail-on', 'critical', ...args], {
    RETRYLENS_ENDPOINT: service.url,
  })
  return { code: await spawned.exited, output: spawned.output() }
}

beforeAll(async () => {
  const config = join(folder, 'retrylens.yaml')
  writeFileSync(
    config,
    JSON.stringify({
      teams: [{ name: 'money', services: ['pay-*'] }],
      dependencies: [{ name: 'ledger', hosts: ['books-lb.internal'] }],
      findings: { mute: [{ service: 'nightly-*' }] },
    }),
  )
  service = await startTestService({ config })
  // A neighbour that sends ten thousand healthy attempts a second throughout.
  await store(times(4320, (at) => ({ environment: 'production', time: from + at * 10_000, folded: 100_000 })))
})
afterAll(async () => {
  await service.stop()
  rmSync(folder, { recursive: true })
})

describe('the gate', () => {
  it("fails on staging's unsafe write, and on nothing else, beside a busy production", async () => {
    const script = failsFirst(1, { wait: () => 2000 + random() * 2000 })
    await store(
      times(40, (at) => call(random, from + at * 60_000, { environment: 'staging', idempotent: false }, script)),
    )
    expect(await gate('--environment', 'staging')).toEqual({
      code: 1,
      output: expect.stringMatching(/sent again 40 times[\s\S]*\n1 finding in 80 attempts/),
    })
  })

  it('does not pass retries that arrived as counts, unless their series is muted', async () => {
    const summaries = ['stormy', 'nightly-export'].map((name) => ({ service: name, time: from, attempt: 2, folded: 9 }))
    await store(summaries)
    expect(await gate('--service', 'stormy')).toEqual({ code: 2, output: expect.stringContaining('only as counts') })
    expect((await ask('findings', 'service=nightly-export')).reviewed).toMatchObject({ complete: true })
  })
})

it('counts folded retries towards the findings that counts can show', async () => {
  const summary = { service: 'folded', time: from, outcome: 'retry', folded: 50 } as const
  await store([...times(8, (at) => ({ ...summary, attempt: at + 1 })), { ...summary, errorClass: 'permanent' }])
  expect((await ask('findings', 'service=folded')).findings).toMatchObject([
    { kind: 'unbounded', summary: '50 calls made 8 attempts or more, up to 9.', examples: [] },
    { kind: 'permanent_retried', affected: 50 },
  ])
})

describe('the what-if', () => {
  it('keeps the limit that rescued 600 calls in a two-minute brown-out', async () => {
    const fields = { service: 'brown-out' }
    await store([
      ...times(600, (at) => call(random, from + 5.3 * HOUR + at * 200, fields, failsFirst(2 + (at % 2)))),
      ...times(720, (at) => call(random, from + at * 60_000, fields, failsFirst(at % 3 ? 1 : 9))),
    ])
    const { advice, whatIf } = await ask('policy', 'service=brown-out&dependency=payments')
    expect(whatIf[1]).toMatchObject({ maxAttempts: 2, extraFailed: 600 })
    expect(advice).toMatch(/^Keep the limit/)
    expect((await ask('findings', 'service=brown-out')).findings).toEqual([])
  })

  it('counts 5,000 calls that recovered at attempt 3 and arrived as summaries', async () => {
    const fields = { service: 'summarised' }
    await store([
      ...times(90, (at) => call(random, from + at * 1000, fields, failsFirst(at % 2 ? 1 : 9))),
      ...times(3, (at) => ({
        ...fields,
        time: from,
        attempt: at + 1,
        outcome: at < 2 ? 'retry' : 'success',
        folded: 5000,
      })),
    ])
    const { advice, whatIf, recorded, caveat } = await ask('policy', 'service=summarised')
    expect(recorded).toMatchObject({ calls: 5090, retries: 10_180, failed: 45 })
    expect(whatIf[1]).toMatchObject({ maxAttempts: 2, extraFailed: 5000 })
    expect([advice, caveat]).toEqual([expect.stringMatching(/^Keep the limit/), expect.stringContaining('as counts')])
  })

  it('tries no time budget on retries whose waits are unknown', async () => {
    await store(
      times(2, (at) => ({
        service: 'untimed',
        time: from,
        attempt: at + 1,
        outcome: at ? 'success' : 'retry',
        folded: 40,
      })),
    )
    expect(await ask('policy', 'service=untimed')).toMatchObject({
      recorded: { calls: 40, p95Ms: null },
      whatIf: [{ summary: 'With 1 attempt: 100% fewer retries, 40 more failed calls' }],
    })
    await expect(ask('policy', 'service=untimed&timeBudgetMs=50')).rejects.toThrow(/400.*without their waits/)
  })

  it('names no setting for a dependency with two libraries', async () => {
    const libraries = [
      { library: 'got', libraryVersion: '14.6.0' },
      { library: 'p-retry', libraryVersion: '7.1.1' },
    ]
    await store(
      times(80, (at) =>
        call(
          random,
          from + at,
          { service: 'mixed', operation: `${at % 2}`, ...libraries[at % 2] },
          failsFirst(at % 4 < 2 ? 1 : 9),
        ),
      ),
    )
    expect((await ask('policy', 'service=mixed')).advice).toMatch(/^Stop after 2 attempts\. With 2 attempts: /)
    expect((await ask('policy', 'service=mixed&operation=1')).advice).toContain('With p-retry, set `retries: 1`.')
  })
})

it('filters by team and by version', async () => {
  const unsafe = (fields: PartialAttempt) => times(6, (at) => call(random, from + at, fields, failsFirst(1)))
  await store([
    ...unsafe({ service: 'pay-api', serviceVersion: '2', idempotent: false }),
    ...unsafe({ service: 'pay-api', serviceVersion: '3', idempotent: true }),
  ])
  expect((await ask('findings', 'team=money')).findings).toMatchObject([{ service: 'pay-api' }])
  expect(await ask('findings', 'team=money&version=3')).toMatchObject({ findings: [], reviewed: { attempts: 12 } })
})

describe('inferred calls', () => {
  const inferred = { environment: 'inferred', inferred: true, library: 'got', libraryVersion: '14.6.0' }
  let findings
  const of = (name: string) => findings.filter((finding) => finding.service === name)
  beforeAll(async () => {
    const calls = (name: string, script: Script, fields: PartialAttempt = {}) =>
      times(12, (at) => call(random, from + at * 1000, { ...inferred, service: name, ...fields }, script))
    const pending = (attempts: PartialAttempt[]) =>
      attempts.map((one) => (one.outcome === 'gave_up' ? { ...one, outcome: 'failure' as const } : one))
    const notYet = { answer: () => ({ errorClass: 'permanent' as const, statusCode: 404 }), retriesPermanent: true }
    await store([
      ...calls('poster', failsFirst(1), { idempotent: false }),
      ...calls('loop', failsFirst(2, { wait: () => 0 })),
      ...calls('poller', failsFirst(99, { wait: () => 5000, maxAttempts: 20 })),
      ...calls('slow', failsFirst(1, { wait: () => 70_000 + random() * 70_000 })),
      ...pending(calls('waiting', failsFirst(9, notYet))),
    ])
    ;({ findings } = await ask('findings', 'environment=inferred'))
  })

  it('are not said to be writes', () => {
    expect(of('poster')).toMatchObject([
      { kind: 'unsafe_retry', severity: 'warning', inferred: true, summary: expect.stringContaining('is not known') },
    ])
  })

  it('get advice in words, since the client that sent them did not do the retrying', () => {
    expect(of('loop')).toMatchObject([{ kind: 'no_backoff', library: '', advice: expect.not.stringContaining('`') }])
  })

  it('are not faulted for what may be a poll, other work between tries, or an ending that is still to come', () => {
    expect([...of('poller'), ...of('slow'), ...of('waiting')]).toEqual([])
  })

  it('count in the what-if only once they have ended', async () => {
    expect((await ask('policy', 'service=waiting')).recorded.calls).toBe(0)
  })
})

describe('services without OpenTelemetry that forward a request ID', () => {
  const chain = forwardedRequests(from)
  const nested = async (query: string) =>
    (await ask('findings', query)).findings.filter(({ kind }) => kind === 'nested_retries')

  it.each([
    ['a DNS name', 'checkout.prod.svc.cluster.local', 'checkout'],
    ['a configured host', 'books-lb.internal', 'ledger'],
  ])('multiply, when linked by %s', async (environment, dependency, inner) => {
    await store(chain(environment, dependency, inner))
    expect(await nested(`environment=${environment}&service=${inner}`)).toMatchObject([
      {
        severity: 'critical',
        summary: expect.stringContaining('in 6 calls, one call became 9 attempts on payments'),
        advice: expect.stringContaining('With axios-retry, set `retries: 0`.'),
        chain: [{ service: 'storefront' }, { service: inner, keep: true }],
      },
    ])
  })

  it('are not linked without the ID, or by the ID alone', async () => {
    await store([
      ...chain('unlinked', 'checkout.prod.svc.cluster.local', 'checkout', (id) => `other-${id}`),
      ...chain('unlinked', 'api.example.com', 'mailer'),
    ])
    expect(await nested('environment=unlinked')).toEqual([])
  })
})
