import fc from 'fast-check'
import { expect, test } from 'vitest'
import { RunningTotals } from './running-totals.ts'
import { Summaries } from './summaries.ts'

/** Sends each batch of calls as the sender does, and stores the spans as the service does, newest first. */
function stored(batches) {
  const totals = new RunningTotals()
  const sent = batches.flatMap(({ service, calls }) => {
    const summaries = new Summaries()
    for (const [operation, startMs] of calls) summaries.addFirstTrySuccess({ operation }, startMs, 5)
    return totals.extend(summaries.take(), { 'service.name': service }).map((span) => ({ service, ...span }))
  })
  const rows = new Map()
  for (const { service, name, traceId, spanId, startMs, attributes } of sent.toReversed()) {
    const identity = [service, traceId, spanId, startMs].join()
    const count = attributes['retry.count']
    expect(attributes['retry.durations_ms']).toMatch(new RegExp(`^[\\d.]+:${count}$`))
    if (!(rows.get(identity)?.count > count)) rows.set(identity, { service, name, startMs, count })
  }
  return [...rows.values()]
}

test('a series that is sent many times in a bucket is stored as one row', () => {
  const batches = Array.from({ length: 50 }, (_, at) => ({ service: 'shop', calls: [['a', at * 175]] }))
  expect(stored(batches)).toEqual([{ service: 'shop', name: 'a', startMs: 0, count: 50 }])
})

test('each call counts once, in its own bucket and under the name that its service then had', () => {
  const call = fc.tuple(fc.constantFrom('a', 'b'), fc.nat(60_000))
  const batch = fc.record({ service: fc.constantFrom('shop', 'shop', 'shop', 'renamed'), calls: fc.array(call) })
  const keyOf = (service, name, startMs) => [service, name, Math.floor(startMs / 1e4)].join()
  const property = fc.property(fc.array(batch), (batches) => {
    const truth = batches.flatMap(({ service, calls }) => calls.map(([name, ms]) => keyOf(service, name, ms)))
    const counted = stored(batches).flatMap((row) => Array(row.count).fill(keyOf(row.service, row.name, row.startMs)))
    expect(counted.sort()).toEqual(truth.sort())
  })
  fc.assert(property, { seed: 1 })
})

test('past its limit of totals, summaries still leave whole', () => {
  const calls = Array.from({ length: 6000 }, (_, id) => [`operation ${id}`, 0])
  const rows = stored([1, 2].map(() => ({ service: 'shop', calls })))
  expect([rows.length, rows.reduce((sum, { count }) => sum + count, 0)]).toEqual([7000, 12_000])
})
