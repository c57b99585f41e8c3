import { describe, expect, it } from 'vitest'
import { type Random, seeded } from '../findings/test/traffic.ts'
import { judgeAll, overallVerdict } from './judge.ts'
import type { Period, Side } from './periods.ts'

const PERIOD_MS = 10_000
const HOUR = 3_600_000

interface Release {
  calls: number
  /** When a call begins, from a draw between 0 and 1. */
  when(draw: number): number
  /** The chance that an attempt fails. */
  failing(time: number): number
}

/** Calls of up to three attempts, 3 s and 6 s apart. */
function simulate(random: Random, releases: Record<Side, Release>): Period[] {
  const periods = new Map<number, Period>()
  const empty = () => ({ calls: 0, retries: 0, retriesSquared: 0, failed: 0 })
  for (const [side, { calls, when, failing }] of Object.entries(releases)) {
    for (let call = 0; call < calls; call++) {
      const began = when(random())
      const time = began - (began % PERIOD_MS)
      if (!periods.has(time)) periods.set(time, { time, baseline: empty(), candidate: empty() })
      const tally = periods.get(time)[side]
      for (let attempt = 1, at = began; attempt <= 3; at += 3000 * attempt++) {
        tally[attempt === 1 ? 'calls' : 'retries']++
        if (attempt > 1) tally.retriesSquared += 2 * attempt - 3
        if (random() >= failing(at)) break
        if (attempt === 3) tally.failed++
      }
    }
  }
  return [...periods.values()].sort((a, b) => a.time - b.time)
}

const over = (from: number, length: number) => (draw: number) => Math.floor(from + draw * length)
const steady = (share: number) => () => share
const outage = (from: number, to: number) => (time: number) => (time >= from && time < to ? 1 : 0.05)
const release = (fields: Partial<Release> = {}): Release => ({
  calls: 2000,
  when: over(0, HOUR / 6),
  failing: steady(0.05),
  ...fields,
})

function shares(runs: number, baseline: Partial<Release>, candidate: Partial<Release>, dependencies = 1) {
  const random = seeded(18)
  const counts = { worse: 0, same: 0, better: 0, unknown: 0 }
  for (let run = 0; run < runs; run++) {
    const periods = Array.from({ length: dependencies }, () =>
      simulate(random, { baseline: release(baseline), candidate: release(candidate) }),
    )
    counts[overallVerdict(judgeAll(periods))] += 1 / runs
  }
  return counts
}

const later = { when: over(HOUR, HOUR / 6) }
const fading = { when: (draw: number) => Math.floor((1 - Math.sqrt(draw)) * HOUR) }
const growing = { when: (draw: number) => Math.floor(Math.sqrt(draw) * HOUR) }

describe('under 1% of equal releases are called worse', () => {
  const lateOutage = { failing: outage(0.8 * HOUR, 0.9 * HOUR) }
  const blip = { failing: outage(HOUR + 100_000, HOUR + 160_000) }
  it.each([
    ['side by side', {}, {}, 1],
    ['one after the other', {}, later, 1],
    ['a small canary', {}, { calls: 100 }, 1],
    ['with frequent failures', { calls: 500, failing: steady(0.4) }, { calls: 500, failing: steady(0.4) }, 1],
    ['with five dependencies', { calls: 400 }, { calls: 400 }, 5],
    ['an outage late in a rollout', { ...fading, ...lateOutage }, { ...growing, ...lateOutage }, 1],
    ['an outage after the baseline has stopped', {}, { calls: 4000, when: over(0, HOUR), ...lateOutage }, 1],
    ['a short outage, without any overlap', {}, { ...later, ...blip }, 1],
  ])('%s', (_name, baseline, candidate, dependencies) => {
    expect(shares(1000, baseline, candidate, dependencies).worse).toBeLessThan(0.01)
  })
})

describe('95% of releases whose retry rate doubles from 5% are caught', () => {
  it.each([
    ['side by side', {}, {}],
    ['one after the other', {}, later],
    ['in a rollout', fading, growing],
    ['with 2,000 calls between them', { calls: 1000 }, { calls: 1000 }],
  ])('%s', (_name, baseline, candidate) => {
    expect(shares(1000, baseline, { ...candidate, failing: steady(0.1) }).worse).toBeGreaterThanOrEqual(0.95)
  })
})

it('clears equal releases, and sees an improvement', () => {
  expect(shares(200, {}, {}).same).toBeGreaterThan(0.97)
  expect(shares(20, { failing: steady(0) }, { failing: steady(0) }).same).toBeCloseTo(1)
  expect(shares(200, { failing: steady(0.1) }, {}).better).toBeGreaterThan(0.95)
})

it('clears a release after a rollout too brief to judge by', () => {
  expect(shares(100, {}, { when: over(HOUR / 6 - 40_000, HOUR / 6) }).same).toBeGreaterThan(0.9)
})

it('does not know on too little traffic, and hardly ever passes a doubling for want of it', () => {
  expect(shares(20, {}, { calls: 30, failing: steady(0.5) }).unknown).toBeCloseTo(1)
  expect(shares(20, { failing: steady(0) }, { calls: 80, failing: steady(0) }).unknown).toBeCloseTo(1)
  expect(shares(500, { calls: 200 }, { calls: 200, failing: steady(0.1) }).same).toBeLessThan(0.08)
})
