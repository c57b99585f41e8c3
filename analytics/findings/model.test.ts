import fc from 'fast-check'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { sumOf } from '../../model/lists.ts'
import type { Store } from '../../store/index.ts'
import { openTestStore, record } from '../../store/test/open.ts'
import { advisePolicy } from './policy/advise.ts'
import { review } from './review.ts'
import { type Behaviour, behaviour, callsOf, folded, HINT_MS, type ModelCall, spansOf } from './test/fleet.ts'

const HOUR = 3_600_000
const start = Math.floor(Date.now() / HOUR - 48) * HOUR

let store: Store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

/** The findings whose rules are plain counts, as docs/findings.md words them, with the attempts that each affects. */
function expectedFindings(calls: ModelCall[], { idempotent }: Behaviour): Record<string, number> {
  const resends = calls.flatMap((call) =>
    call.slice(1).map(({ waitMs }, index) => ({ call, number: index + 2, waitMs, after: call[index].status })),
  )
  const callsIn = (some) => [...new Set<ModelCall>(some.map(({ call }) => call))]
  const early = resends.filter(({ after, waitMs }) => after === 429 && waitMs < HINT_MS * 0.95 - 20)
  const unsafe = resends.filter(({ after }) => !idempotent && after === 503)
  const wasted = resends.filter(({ after }) => after === 404)
  const helped = callsIn(wasted).filter((call) => call.at(-1).status === 200)
  const slow = resends.filter(({ after, waitMs }) => after !== 429 && waitMs > 61_000)
  const isUnbounded = calls.filter(({ length }) => length >= 8).length >= 3 || callsIn(slow).length >= 3
  const found = {
    unsafe_retry: unsafe.length >= 5 && unsafe.length,
    retry_after_ignored: callsIn(early).length >= 5 && early.length,
    permanent_retried: callsIn(wasted).length >= 5 && helped.length < 0.1 * callsIn(wasted).length && wasted.length,
    unbounded: isUnbounded && resends.filter((resend) => resend.number > 5 || slow.includes(resend)).length,
  }
  return Object.fromEntries(Object.entries(found).filter(([, affected]) => affected)) as Record<string, number>
}
const MODELLED = ['unsafe_retry', 'retry_after_ignored', 'permanent_retried', 'unbounded']

function withLimit(calls: ModelCall[], limit: number) {
  const kept = calls.map((call) => call.slice(0, limit))
  return {
    retries: sumOf(kept, ({ length }) => length - 1),
    failed: kept.filter((call) => call.at(-1).status !== 200).length,
  }
}

const seed = 16

it('findings agree with the model, whatever the neighbours do and wherever the range lies', async () => {
  const range = { from: start, to: start + HOUR }
  const fleet = fc.sample(behaviour, { seed, numRuns: 60 }).map((how, index) => ({
    how,
    service: `service-${index}`,
    calls: callsOf(how, range.from, HOUR),
  }))
  const environment = 'modelled'
  await record(
    store,
    fleet.flatMap(({ how, service, calls }) => spansOf(calls, { environment, service, idempotent: how.idempotent })),
  )
  const alone = await review(store, { ...range, series: [{ environment }] })
  for (const { how, service, calls } of fleet) {
    const own = alone.findings.filter((finding) => finding.service === service && MODELLED.includes(finding.kind))
    const affected = Object.fromEntries(own.map((finding) => [finding.kind, finding.affected]))
    expect(affected, JSON.stringify(how)).toEqual(expectedFindings(calls, how))
  }
  expect(alone.findings.map(({ kind }) => kind)).toEqual(expect.arrayContaining(MODELLED))
  expect(alone.reviewed).toMatchObject({ complete: true, share: 1 })

  // One neighbour sends ten thousand attempts a second, and another is past the limit on calls.
  const storm = callsOf({ ...fleet[0].how, calls: 3000, failing: 0.85, maxAttempts: 3 }, range.from, HOUR)
  await record(store, [
    ...Array.from({ length: 360 }, (_, at) => ({ service: 'busy', time: start + at * 10_000, folded: 100_000 })),
    ...spansOf(storm, { service: 'stormy' }),
  ])
  const theirs = async (from: number, to: number) => {
    const { findings, reviewed } = await review(store, { from, to, series: [{}], callLimit: 500 })
    expect(reviewed.gaps).toMatchObject([{ reason: 'sampled', series: { service: 'stormy' } }])
    return findings.filter((finding) => finding.environment === environment)
  }
  expect(await theirs(range.from, range.to)).toEqual(alone.findings)
  // A longer range also holds the calls' last attempts, which futile_attempts counts where they start.
  const ofCalls = (findings) => findings.filter(({ kind }) => kind !== 'futile_attempts')
  expect(ofCalls(await theirs(range.from - 1_234_567, range.to + 7_654_321))).toEqual(ofCalls(alone.findings))
})

it('the what-if agrees with the model, however much of the traffic is folded', async () => {
  const from = start + 10 * HOUR
  const folding = fc.constantFrom('nothing', 'whole calls', 'first attempts', 'later attempts', 'everything')
  let serial = 0
  await fc.assert(
    fc.asyncProperty(behaviour, folding, fc.nat(HOUR), async (how, what, shift) => {
      const service = `what-if-${++serial}`
      const calls = callsOf(how, from, HOUR)
      const spans = spansOf(calls, { service })
      const isFolded = ({ sequenceId, attempt }) =>
        ({
          'whole calls': sequenceId % 2 === 0,
          'first attempts': attempt === 1,
          'later attempts': attempt > 1,
          everything: true,
        })[what]
      await record(store, [...spans.filter((span) => !isFolded(span)), ...folded(spans.filter(isFolded))])

      // A summary cannot be followed past the range's end, as a call can.
      const to = from + (what === 'nothing' ? HOUR : 2 * HOUR) + shift
      const answer = await advisePolicy(store, { from: from - shift, to }, { service }, {})
      expect(answer.recorded).toMatchObject({ calls: calls.length, ...withLimit(calls, Infinity) })
      const most = Math.max(...calls.map(({ length }) => length))
      expect(answer.whatIf.filter(({ maxAttempts }) => maxAttempts !== null)).toMatchObject(
        [1, 2, 3, 4, 5].filter((n) => n < most).map((n) => ({ maxAttempts: n, ...withLimit(calls, n) })),
      )
    }),
    { seed, numRuns: 12 },
  )
})
