import fc from 'fast-check'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { traffic } from '../../alerting/test/traffic.ts'
import { floorTo, HOUR_MS, toRfc3339 } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { openTestStore, record } from '../../store/test/open.ts'
import type { Config } from '../config.ts'
import { readFindings } from './findings.ts'
import { fold, MINUTE, plans, simulate, truthOf } from './test/model.ts'
import { analyseRange } from './timeline.ts'

const start = floorTo(Date.now() - 10 * HOUR_MS, HOUR_MS) + 47 * MINUTE
const at = (minutes: number): number => start + minutes * MINUTE

let store: Store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

const timelineOf = (environment: string, from: number, to: number, filter = {}) =>
  analyseRange(store, { from, to }, { environment, ...filter }, { dependencies: [] } as unknown as Config)

test('a timeline agrees with plain counting, in any range and beside any neighbour', async () => {
  const shifts = fc.integer({ min: 0, max: 10 * MINUTE })
  await fc.assert(
    fc.asyncProperty(plans, plans, shifts, async (plan, other, shiftMs) => {
      const environment = `run-${plan.seed}-${other.seed}-${shiftMs}`
      const attempts = simulate(plan, start, 30 * MINUTE, { environment })
      await record(store, plan.folded ? fold(attempts) : attempts)
      const whole = await timelineOf(environment, start, at(30))
      const { onset, lastFailure, impact } = truthOf(attempts, { from: start, to: at(30) })
      expect(whole.impact).toMatchObject({ ...impact, origin: { dependency: 'payments' } })
      const timeOf = (kind: string) => Date.parse(whole.events.find((event) => event.kind === kind)?.time ?? '')
      // Amid everyday errors, the ends of an outage are known to a step or two.
      const slackMs = plan.usualErrors === 0 ? 0 : 30_000
      expect(Math.abs(timeOf('first_failure') - onset)).toBeLessThanOrEqual(slackMs)
      expect(Math.abs(timeOf('recovery') - lastFailure)).toBeLessThanOrEqual(slackMs)
      expect(whole.events.filter(({ text }) => /permanent|First transient/.test(text))).toEqual([])

      const neighbour = { environment, service: 'search', dependency: 'index' }
      await record(store, [
        ...fold(simulate(other, start, 30 * MINUTE, neighbour)),
        { ...neighbour, operation: 'busy', time: onset, folded: 5_000_000 },
      ])
      const cut = floorTo((onset + lastFailure) / 2, 10_000)
      for (const [from, to] of [
        [start + shiftMs, at(30) + 20 * HOUR_MS],
        [start - shiftMs, cut],
        [cut, at(30) + shiftMs],
      ]) {
        const timeline = await timelineOf(environment, from, to)
        const own = timeline.events.filter(({ dependency }) => dependency === 'payments')
        const held = whole.events.filter(({ time }) => time >= timeline.from && time < timeline.to)
        expect(own.filter(({ kind }) => kind !== 'ongoing')).toEqual(held)
        expect(own.filter(({ kind }) => kind === 'ongoing')).toHaveLength(from === cut ? 1 : 0)
      }
    }),
    { seed: 16, numRuns: 3, endOnFailure: true },
  )
})

test('a steady hour has nothing out of the ordinary, and still shows its failed calls', async () => {
  const plan = { seed: 1, perSecond: 4, usualErrors: 0.01, usualNotFound: 0.05, maxAttempts: 3, waitMs: 50 }
  const calm = { ...plan, bursty: false, folded: true, outage: { from: 0, lengthMs: 0, errors: 0 } }
  await record(store, fold(simulate(calm, start, 60 * MINUTE, { environment: 'steady' })))
  for (const from of [at(-5), at(20)]) {
    const { events, impact, sequences } = await timelineOf('steady', from, at(60))
    expect([events, impact.origin, impact.chain]).toEqual([[], null, []])
    expect(sequences.map(({ outcome }) => outcome)).toContain('gave_up')
  }
})

test('a range that starts hours into an outage says since when it has been going on', async () => {
  const edge = { environment: 'long', perSecond: 0.5 }
  await record(store, [
    ...traffic({ ...edge, from: at(-30), to: start }),
    ...traffic({ ...edge, from: start, to: at(240), failing: 3, ending: 'recovered' }),
    ...traffic({ ...edge, from: at(240), to: at(250) }),
  ])
  const { events, impact } = await timelineOf('long', at(230), at(250))
  expect(events).toMatchObject([
    { kind: 'ongoing', time: toRfc3339(at(230)), text: expect.stringContaining('already going on') },
    { kind: 'recovery', time: toRfc3339(at(240) - 16_000) },
  ])
  expect(impact.origin?.firstFailureAt).toBe(toRfc3339(start))
  expect(impact.chain[0]?.calls).toBeLessThanOrEqual(300)
})

test('of two dependencies that fail at once, the other is named, and nothing is said of what a filter hides', async () => {
  const stretches = [
    { service: 'checkout', dependency: 'payments', perSecond: 3 },
    { service: 'mailer', dependency: 'smtp', perSecond: 1 },
  ].flatMap((edge) => [
    { ...edge, environment: 'two', from: start, to: at(5) },
    { ...edge, environment: 'two', from: at(5), to: at(6), failing: 10 },
    { ...edge, environment: 'two', from: at(6), to: at(8) },
  ])
  await record(store, stretches.flatMap(traffic))
  const { impact, events } = await timelineOf('two', start, at(8))
  expect(impact.origin).toMatchObject({ dependency: 'payments', alsoFailing: ['smtp'] })
  expect(impact.origin?.reason).toContain('Calls to smtp failed at about the same time')
  expect(events.filter(({ kind }) => kind === 'recovery')).toHaveLength(2)

  const teams = [{ name: 'mail', services: ['mail*'], channels: [] }]
  const ofTeam = await timelineOf('two', start, at(8), { owner: { team: 'mail', teams } })
  expect(ofTeam.impact).toMatchObject({ calls: 480, origin: { reason: 'Calls to smtp failed, from mailer.' } })
})

test('a rollback is an event, and neither a canary nor a straggler is one', async () => {
  const edge = { environment: 'rollback', perSecond: 1, dependency: 'db' }
  const run = (service: string, serviceVersion: string, from: number, to: number, rest = {}) =>
    traffic({ ...edge, service, serviceVersion, from: at(from), to: at(to), ...rest })
  await record(store, [
    ...run('web', '1', 0, 10),
    ...run('web', '2', 10, 13, { failing: 10 }),
    ...run('web', '1', 13, 20),
    ...run('jobs', '8', 0, 10),
    ...run('jobs', '8', 10, 13, { failing: 10 }),
    ...run('jobs', '8', 13, 20),
    ...run('jobs', '7', 0, 20, { perSecond: 0.01 }),
    ...run('jobs', '9', 0, 20, { perSecond: 0.5 }),
  ])
  const { events } = await timelineOf('rollback', start, at(20))
  expect(events.filter(({ kind }) => kind === 'deploy')).toMatchObject([
    { time: toRfc3339(at(10)), text: 'web changed from version 1 to 2' },
    { time: toRfc3339(at(13)), text: 'web changed back from version 2 to 1' },
  ])
})

test('spans that give only their number have waits from their gaps, and calls that may have failed', async () => {
  const bare = traffic({
    environment: 'bare',
    from: at(1),
    to: at(2),
    perSecond: 1,
    failing: 10,
    durationUs: 10_000,
  }).map((attempt) => ({ ...attempt, backoffMs: undefined, outcome: 'failure' as const }))
  await record(store, bare)
  expect((await timelineOf('bare', start, at(5))).impact).toMatchObject({
    waitedMs: 60 * 40,
    failed: 0,
    unfinished: 60,
  })

  await record(store, [{ environment: 'bare', time: at(3), attempt: 2, backoffMs: undefined }])
  expect((await timelineOf('bare', start, at(5))).impact.waitedMs).toBeNull()
})

test("an incident's finding says when its numbers come from a sample", async () => {
  const edge = { environment: 'sampled', service: 'web', dependency: 'db' }
  await record(store, traffic({ ...edge, from: at(1), to: at(2), failing: 10, idempotent: false }))
  const config = { dependencies: [], findings: { mute: [] } } as unknown as Config
  const [worst] = await readFindings(store, { from: start, to: at(5) }, [{ ...edge, operation: null }], config, 100)
  expect(worst?.summary).toMatch(/sent again .* One in 3 of its 300 calls with a failure was read\.$/)
})
