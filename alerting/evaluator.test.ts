import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { type Column, TimeSeries } from '../model/time-series.ts'
import { parseConfig } from '../server/config/load.ts'
import { Evaluator } from './evaluator.ts'
import { LATE_MS } from './lifecycle.ts'
import { normalBefore } from './normal.ts'
import type { AlertRecord } from './record.ts'
import { BUILT_IN_RULES, type Rule } from './rules.ts'

type Bucket = Partial<Record<Column, number>>
const START = Date.UTC(2026, 0)
const SERIES = { environment: '', service: 'shop', dependency: 'payments', operation: null }

const healthy: Bucket = { attempts: 100 }
const storm: Bucket = { attempts: 300, retries: 200, errors: 300 }
const hung: Bucket = { ...storm, longestMs: 300_000 }
const spent: Bucket = { attempts: 100, errors: 100, 'stop:quota': 100, quotaLevel: 0.01 }
const lasting = (seconds: number, bucket: Bucket = {}) => Array<Bucket>(seconds / 10).fill(bucket)
const rule = (fields: string) => parseConfig(`builtInRules: false\nrules: [{ name: r, ${fields} }]`).rules

/** Evaluates every 5 seconds, as the service does. `delayOf` says how late a bucket's spans arrive. */
function run(stretches: Bucket[][], rules: readonly Rule[] = BUILT_IN_RULES, delayOf = (_: Bucket) => 0) {
  const buckets = stretches.flat()
  const evaluator = new Evaluator()
  const alerts: AlertRecord[] = []
  for (let now = START + 5000; now <= START + buckets.length * 10_000; now += 5000) {
    const seen = buckets.map((bucket, at) => (START + at * 10_000 + delayOf(bucket) < now ? bucket : {}))
    const names = new Set(seen.flatMap((bucket) => Object.keys(bucket) as Column[]))
    const columns = [...names].map((name) => [
      name,
      seen.map((bucket) => bucket[name] ?? (name === 'quotaLevel' ? -1 : 0)),
    ])
    const grid = { stepMs: 10_000, first: START / 10_000, end: START / 10_000 + seen.length }
    const figures = new TimeSeries(SERIES, grid, [...seen.keys()], Object.fromEntries(columns))
    const snapshot = { now, figures: [figures], lateMs: LATE_MS, normalOf: normalBefore }
    alerts.push(...evaluator.evaluate(rules, snapshot))
  }
  const seconds = (time: number | null) => time && (time - START) / 1000
  return alerts.map((alert) => ({ ...alert, firedAt: seconds(alert.firedAt), endsAt: seconds(alert.endsAt) }))
}

const retryRate = BUILT_IN_RULES.filter(({ signal }) => signal === 'retry_rate')

describe('the built-in rules', () => {
  it('fire on a storm from its open bucket, and resolve after the hold', () => {
    expect(run([lasting(300, healthy), lasting(60, storm), lasting(300, healthy)])).toMatchObject(
      ['retry_rate', 'retry_rate_jump', 'error_rate'].map((signal) => ({
        signal,
        firedAt: 305,
        endsAt: 510,
        resolution: 'recovered',
      })),
    )
  })

  it('fire on the first call that the quota stops, and warn before that', () => {
    const alerts = run([lasting(10, { attempts: 1, quotaLevel: 0.4 }), lasting(10, { attempts: 1, 'stop:quota': 1 })])
    expect(alerts).toMatchObject([
      { signal: 'quota_low', severity: 'warning', firedAt: 5, value: 0.4 },
      { signal: 'quota_exhausted', severity: 'critical', firedAt: 15 },
    ])
  })

  it('do not warn of the wandering quota of a series that is always flaky, until it fails more', () => {
    const flaky = (errors: number, quotaLevel: number) => ({ attempts: 100, errors, quotaLevel })
    const usual = [lasting(600, flaky(9, 0.9)), lasting(60, flaky(12, 0.4))]
    expect(run(usual)).toEqual([])
    expect(run([...usual, lasting(60, flaky(22, 0.3))])).toMatchObject([{ signal: 'quota_low' }])
  })

  it('resolve nothing when the quota runs out, retries stop and every call still fails', () => {
    const alerts = run([lasting(300, healthy), lasting(30, storm), lasting(1200, spent)])
    expect(alerts.map(({ state }) => state)).toEqual(Array(5).fill('firing'))
  })

  it('keep a retry alert open while calls fail without retries, whatever stopped them', () => {
    expect(run([lasting(30, storm), lasting(900, { attempts: 100, errors: 20 })], retryRate)).toMatchObject([
      { state: 'firing' },
    ])
  })

  it('ignore a series on which 30% of calls always end in 404, and warn when all are refused', () => {
    const usual = lasting(900, { attempts: 100, 'class:permanent': 30 })
    expect(run([usual])).toEqual([])
    expect(run([usual, lasting(60, { attempts: 100, 'class:permanent': 100 })])).toMatchObject([
      { signal: 'permanent_error_jump', severity: 'warning', value: 0.7 },
    ])
  })

  it('ignore 1 retry in 2 attempts on a quiet series', () => {
    expect(run([lasting(10, { attempts: 2, retries: 1, errors: 1 }), lasting(600)])).toEqual([])
  })

  it('still catch an outage on a quiet series', () => {
    const call = (bucket: Bucket) => [bucket, {}]
    const alerts = run([
      ...Array(60).fill(call({ attempts: 1 })),
      ...Array(15).fill(call({ attempts: 3, retries: 2, errors: 3 })),
    ])
    expect(alerts.map(({ signal }) => signal)).toContain('error_rate')
  })

  it('judge a jump by the series itself, and do not get used to it', () => {
    const retrying = (retries: number) => ({ attempts: 500, retries, errors: retries })
    expect(run([lasting(600, retrying(60)), lasting(300, retrying(80))])).toEqual([])
    expect(run([lasting(600, retrying(5)), lasting(3000, retrying(80))])).toMatchObject([
      { signal: 'retry_rate_jump', state: 'firing' },
    ])
  })

  it('see attempts that hung for five minutes before they were reported', () => {
    const late = (bucket: Bucket) => (bucket === hung ? 305_000 : 0)
    expect(run([lasting(60, healthy), lasting(400, hung)], retryRate, late)).toMatchObject([
      { state: 'firing', firedAt: 370 },
    ])
  })
})

describe('a page', () => {
  const fired = (alerts) => alerts.filter(({ past, firedAt }) => firedAt !== null && !past)

  it('does not come when a young series gets a normal that holds its outage', () => {
    const alerts = run([lasting(20, healthy), lasting(40, storm), lasting(900, healthy)])
    expect(alerts).toMatchObject([
      { signal: 'retry_rate', firedAt: 25, resolution: 'recovered' },
      { signal: 'error_rate', firedAt: 25, resolution: 'recovered' },
    ])
  })

  it('does not come for an outage whose spans arrive after its recovery', () => {
    const late = (bucket: Bucket) => (bucket === storm ? 210_000 : 0)
    const alerts = run([lasting(300, healthy), lasting(40, storm), lasting(600, healthy)], BUILT_IN_RULES, late)
    expect(fired(alerts)).toEqual([])
    expect(alerts).toMatchObject(Array(3).fill({ past: true, resolution: 'recovered', firedAt: 310, endsAt: 370 }))
  })

  it('does not come when only the healthy calls after an outage make its evidence enough', () => {
    const failing = { attempts: 6, retries: 4, errors: 6 }
    const errorRate = rule('signal: error_rate')
    const alerts = run([lasting(30, failing), lasting(20), lasting(400, { attempts: 6 })], errorRate)
    expect(alerts).toMatchObject([{ past: true }])
  })

  it('comes after all if an outage that looked over goes on', () => {
    const first = { ...storm }
    const late = (bucket: Bucket) => (bucket === first ? 80_000 : 0)
    const alerts = run([lasting(10, first), lasting(100, healthy), lasting(30, storm)], retryRate, late)
    expect(alerts).toMatchObject([{ state: 'firing', firedAt: 115 }])
  })

  it('comes once, and lasts, while some attempts hang and the quick ones look healthy', () => {
    const stretches = [lasting(60, healthy), ...Array(30).fill([hung, healthy])]
    expect(run(stretches, retryRate, (bucket) => (bucket === hung ? 300_000 : 0))).toMatchObject([
      { state: 'firing', firedAt: 365 },
    ])
  })

  it('comes when late failures keep arriving, though the senders that are on time look healthy', () => {
    const stretches = [lasting(60, healthy), ...Array(40).fill([storm, healthy])]
    expect(run(stretches, retryRate, (bucket) => (bucket === storm ? 200_000 : 0))).toMatchObject([{ state: 'firing' }])
  })

  it('measures a jump from before its window, however long that is', () => {
    const slow = rule('signal: retry_rate_jump, window: 10m, threshold: 0.5')
    const alerts = run([lasting(900, healthy), lasting(600, storm)], slow)
    expect(alerts).toMatchObject([{ state: 'firing', normal: { retries: 0 } }])
  })
})

describe('an alert', () => {
  it('is one across 90 seconds without data', () => {
    expect(run([lasting(60, storm), lasting(90), lasting(60, storm)], retryRate)).toMatchObject([{ state: 'firing' }])
    const brief = rule('signal: retry_rate, window: 10s, hold: 0s')
    expect(run([lasting(60, storm), lasting(90), lasting(60, storm)], brief)).toMatchObject([{ state: 'firing' }])
  })

  it('is two across a recovery', () => {
    const alerts = run([lasting(60, storm), lasting(180, healthy), lasting(60, storm)], retryRate)
    expect(alerts.map(({ state }) => state)).toEqual(['resolved', 'firing'])
    expect(alerts[0]?.id).not.toBe(alerts[1]?.id)
  })

  it('is one for a rate that hovers at the threshold', () => {
    const hover = [lasting(200, { attempts: 1000, retries: 210 }), lasting(200, { attempts: 1000, retries: 185 })]
    expect(run([...hover, ...hover, ...hover], rule('signal: retry_rate, threshold: 0.2, window: 10s'))).toHaveLength(1)
  })

  it('resolves as having no data once its traffic has ended for good', () => {
    expect(run([lasting(60, storm), lasting(600)], retryRate)).toMatchObject([{ state: 'firing', noData: true }])
    expect(run([lasting(60, storm), lasting(1000)], retryRate)).toMatchObject([{ resolution: 'no_data', endsAt: 985 }])
  })

  it('waits for `for` without a break, and a blip never fires', () => {
    const patient = rule('signal: retry_rate, window: 10s, for: 1m')
    expect(run([lasting(50, storm)], patient)).toMatchObject([{ state: 'pending' }])
    expect(run([lasting(90, storm)], patient)).toMatchObject([{ firedAt: 65 }])
    expect(run([lasting(40, storm), lasting(30, healthy), lasting(90, storm)], patient)).toMatchObject([
      { firedAt: 135 },
    ])
    expect(run([lasting(20, storm), lasting(400, healthy)], patient)).toMatchObject([
      { state: 'dropped', firedAt: null },
    ])
  })

  it('needs its minimum of traffic, and only the series of its filter', () => {
    expect(run([lasting(30, storm)], rule('signal: retry_rate, minAttempts: 901'))).toEqual([])
    expect(run([lasting(30, storm)], rule('signal: retry_rate, minAttempts: 900'))).toHaveLength(1)
    expect(run([lasting(30, storm)], rule('signal: retry_rate, service: other'))).toEqual([])
    expect(run([lasting(30, storm)], rule('signal: retry_rate, service: sh*'))).toHaveLength(1)
  })

  it('never overlaps another of its rule, and never resolves just after failures', () => {
    const stretch = fc.tuple(fc.integer({ min: 1, max: 20 }), fc.constantFrom(healthy, storm, spent, {}))
    fc.assert(
      fc.property(fc.array(stretch, { maxLength: 8 }), (parts) => {
        const buckets = parts.flatMap(([count, bucket]) => lasting(count * 10, bucket))
        const alerts = run([buckets], retryRate)
        expect(new Set(alerts.map(({ id }) => id)).size).toBe(alerts.length)
        for (const [at, { endsAt, resolution }] of alerts.entries()) {
          if (at + 1 < alerts.length) expect(endsAt ?? Infinity).toBeLessThan(Number(alerts[at + 1]?.firedAt))
          if (resolution !== 'recovered' || endsAt === null) continue
          expect(
            buckets.slice(Math.ceil(endsAt / 10) - 12, Math.ceil(endsAt / 10)).filter(({ errors }) => errors),
          ).toEqual([])
        }
      }),
      { seed: 5, numRuns: 100 },
    )
  })
})
