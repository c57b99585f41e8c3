import fc from 'fast-check'
import { afterAll, beforeAll, expect, it } from 'vitest'
import type { Store } from '../../../store/index.ts'
import { openTestStore, type PartialAttempt, record } from '../../../store/test/open.ts'
import { advisePolicy } from './advise.ts'
import type { Setting } from './what-if.ts'

const from = Math.floor(Date.now() / 3_600_000 - 2) * 3_600_000
const range = { from, to: from + 3_600_000 }

let store: Store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

interface Scripted {
  failures: number
  durationMs: number
  waitMs: number
}

/** Runs the scripted calls under a setting, as a retry loop would, and notes what happened. */
function run(service: string, script: Scripted[], { maxAttempts = 6, timeBudgetMs = Infinity }: Setting) {
  const attempts: PartialAttempt[] = []
  const ended = script.map(({ failures, durationMs, waitMs }, index) => {
    for (let attempt = 1, elapsed = 0; ; attempt++) {
      const next = elapsed + durationMs + waitMs * attempt
      const outcome =
        attempt > failures ? 'success' : attempt < maxAttempts && next <= timeBudgetMs ? 'retry' : 'gave_up'
      const time = from + index * 1000 + elapsed
      attempts.push({
        service,
        library: 'p-retry',
        libraryVersion: '7.1.1',
        sequenceId: `${index}`,
        attempt,
        outcome,
        time,
        durationUs: durationMs * 1000,
      })
      if (outcome !== 'retry') return { outcome, took: elapsed + durationMs }
      elapsed = next
    }
  })
  const totals = {
    retries: attempts.length - script.length,
    failed: ended.filter(({ outcome }) => outcome === 'gave_up').length,
    p95Ms: ended.map(({ took }) => took).sort((a, b) => a - b)[Math.ceil((95 * script.length) / 100) - 1],
  }
  return { attempts, totals }
}

it('predicts what a rerun of the same failures with that setting gives', async () => {
  const scripted = fc.record({
    failures: fc.nat(7),
    durationMs: fc.integer({ min: 1, max: 900 }),
    waitMs: fc.nat(1000),
  })
  const setting = fc.record({
    maxAttempts: fc.integer({ min: 1, max: 6 }),
    timeBudgetMs: fc.option(fc.integer({ min: 1, max: 8000 }), { nil: undefined }),
  })
  let serial = 0
  await fc.assert(
    fc.asyncProperty(
      fc.array(scripted, { minLength: 1, maxLength: 60, size: 'max' }),
      setting,
      async (script, lower) => {
        const service = `rerun-${++serial}`
        const original = run(service, script, {})
        await record(store, original.attempts)
        const advice = await advisePolicy(store, range, { service }, lower)
        expect(advice.recorded).toEqual({ calls: script.length, ...original.totals })
        expect(advice.whatIf).toMatchObject([run(service, script, lower).totals])
      },
    ),
    { seed: 6, numRuns: 15 },
  )
})

it('gives success by attempt, counts summaries, and advises the lowest limit that loses nothing', async () => {
  const script = [1, 9].flatMap((failures) => Array(20).fill({ failures, durationMs: 10, waitMs: 100 }))
  const summary = { service: 'advised', time: from, folded: 60 }
  await record(store, [...run('advised', script, {}).attempts, summary])
  const advice = await advisePolicy(store, range, { service: 'advised' }, {})
  expect(advice.byAttempt.map(({ successRate }) => successRate)).toEqual([0.6, 0.5, 0, 0, 0, 0])
  expect(advice).toMatchObject({ recorded: { calls: 100, retries: 120, failed: 20 }, estimated: false })
  expect(advice.advice).toBe(
    'Stop after 2 attempts. With p-retry, set `retries: 1`. With 2 attempts: 66.7% fewer retries, no more failed calls, p95 down 1.44 s.',
  )
  expect(advice.caveat).toMatch(/cannot show what more attempts/)
})

it('has nothing to say of a series without traffic', async () => {
  expect(await advisePolicy(store, range, { service: 'nobody' }, {})).toMatchObject({
    byAttempt: [],
    recorded: { calls: 0, p95Ms: null },
    whatIf: [],
    advice: expect.stringMatching(/^Too few/),
  })
})
