import { PROCESS_ATTR } from '@retrylens/sdk/attributes'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { MINUTE_MS } from '../model/time.ts'
import { readServedHosts, readServiceCoverage } from '../store/read/processes.ts'
import { readSkewedSenders } from '../store/read/senders.ts'
import { Refusals } from '../store/write/refusals.ts'
import { startTestService } from '../test/service.ts'
import { fixed, otlpRequest } from '../test/spans.ts'
import { ProcessReports } from './process-reports.ts'
import { SenderClocks } from './sender-clocks.ts'

let service
let db
beforeAll(async () => {
  service = await startTestService()
  db = service.store.reads
})
afterAll(() => service.stop())

describe('process reports', () => {
  const report = (name, said) =>
    service.send([
      {
        service: name,
        attempt: undefined,
        resource: Object.fromEntries(Object.entries(said).map(([key, value]) => [PROCESS_ATTR[key], value])),
      },
    ])

  test('an export without attempts tells what its process watches, and where it is reached', async () => {
    await report('cart', {
      sdkVersion: '1.1.0',
      watchesRequests: true,
      hookedLibraries: 'got@14.4.2,@aws-sdk/core@3.1.0',
    })
    await report('cart', {
      sdkVersion: '1.2.0',
      missedLibraries: 'ky@9.0.0',
      servedHosts: 'Cart.internal:8443, [::1]:80',
    })
    expect(await readServiceCoverage(db, { service: 'cart' })).toEqual([
      {
        environment: '',
        service: 'cart',
        sdkVersions: ['1.1.0', '1.2.0'],
        watchesRequests: true,
        hookedLibraries: ['@aws-sdk/core@3.1.0', 'got@14.4.2'],
        missedLibraries: ['ky@9.0.0'],
        lastSeen: expect.closeTo(Date.now(), -5),
      },
    ])
    expect(await readServedHosts(db, { service: 'cart' })).toMatchObject([
      { hosts: ['[::1]:80', 'cart.internal:8443'] },
    ])
  })

  test('values of another form and secrets are dropped, and addresses do not crowd out names', async () => {
    await report('odd', { servedHosts: '<script>,user:pw@host,a b,AKIAIOSFODNN7EXAMPLE.test', sdkVersion: '`x`' })
    expect(await readServiceCoverage(db, { service: 'odd' })).toEqual([])
    for (const third of [0, 1, 2]) {
      await report('odd', { servedHosts: Array.from({ length: 500 }, (_, last) => `10.0.${third}.${last}`).join() })
    }
    await report('odd', { servedHosts: 'odd.internal' })
    const [{ hosts }] = await readServedHosts(db, { service: 'odd' })
    expect([hosts.length, hosts.includes('odd.internal')]).toEqual([101, true])
  })

  test('what only earlier processes said drops out, and what is still said stays', async () => {
    const reports = new ProcessReports(service.store.writes)
    const say = (missed, minutesAgo) => {
      const resource = new Map([[PROCESS_ATTR.missedLibraries, missed]])
      reports.note({ environment: '', service: 'upgraded', resource }, Date.now() - minutesAgo * MINUTE_MS)
      return reports.save()
    }
    await say('ky@9.0.0,got@99.0.0', 60)
    await say('got@99.0.0', 0)
    expect(await readServiceCoverage(db, { service: 'upgraded' })).toMatchObject([
      { missedLibraries: ['got@99.0.0'], watchesRequests: null },
    ])
  })
})

describe("senders' clocks", () => {
  const skewedOf = async (name) => (await readSkewedSenders(db)).filter(({ service }) => service === name)
  const sendFrom = (host, spans, sentAt) =>
    fetch(`${service.url}/v1/traces`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(sentAt && { 'x-retrylens-sent-at': String(sentAt) }) },
      body: JSON.stringify(otlpRequest(spans.map((span) => ({ ...span, resource: { 'host.name': host } })))),
    })

  test.each([-7, 20])(
    'one that is %i minutes off is named, its resends count once, and it is cleared',
    async (minutes) => {
      const name = `off by ${minutes}`
      const offsetMs = minutes * MINUTE_MS
      const span = fixed({ service: name, time: Date.now() + offsetMs })
      for (const _ of [1, 2]) await sendFrom('web-3', [span], Date.now() + offsetMs)
      expect(await skewedOf(name)).toEqual([
        { environment: '', service: name, sender: 'web-3', offsetMs: expect.closeTo(offsetMs, -4), wholeService: true },
      ])
      await service.settle()
      const { rows } = await service.store.figures({ from: span.time, to: span.time + 1, filter: { service: name } })
      expect(rows).toMatchObject([{ attempts: 1 }])
      expect((await service.get('/api/v1/status')).warnings).toContainEqual({
        kind: 'sender_clock',
        text: expect.stringContaining(`web-3, which runs ${name}, is`),
      })
      await sendFrom('web-3', [{ service: name }], Date.now())
      expect(await skewedOf(name)).toEqual([])
    },
  )

  test('a span from the future needs no header, and a backlog from a right clock is no skew', async () => {
    await sendFrom('right', [{ service: 'mixed', time: Date.now() - 7 * MINUTE_MS }], Date.now())
    await sendFrom('careless', [{ service: 'mixed' }, { service: 'mixed', time: Date.now() + 20 * MINUTE_MS }])
    await sendFrom('wrong', [{ service: 'mixed', time: Date.now() + 20 * MINUTE_MS }])
    await sendFrom('wrong', [{ service: 'mixed' }])
    expect(await skewedOf('mixed')).toMatchObject([{ sender: 'wrong', wholeService: false }])
  })

  test.each([
    ['a steady lag is a clock that is behind', 1, [-7 * MINUTE_MS]],
    ['a backlog that is catching up is not', 10, []],
    ['nor is one batch that is sent again and again', 0, []],
  ])('without the header, %s', async (name, pace, offsets) => {
    const clocks = new SenderClocks(service.store.writes, () => {})
    const began = Date.now() - 30_000
    for (let elapsed = 0; elapsed <= 30_000; elapsed += 5000) {
      const lastEnd = began - 7 * MINUTE_MS + elapsed * pace
      const sender = {
        environment: '',
        service: name,
        resource: new Map(),
        lastStart: lastEnd - 10,
        firstEnd: lastEnd,
        lastEnd,
      }
      clocks.note(sender, { at: began + elapsed, address: '10.0.0.7' })
    }
    await clocks.save(Date.now())
    expect(await skewedOf(name)).toMatchObject(offsets.map((offsetMs) => ({ offsetMs, sender: '10.0.0.7' })))
  })
})

test('refusals are known to this process at once, and to the others once saved', async () => {
  await service.send([{ time: 1000 }, { time: 2000 }, { attempt: 0 }])
  await fetch(`${service.url}/v1/traces`, { method: 'POST', body: 'x' })
  const expected = [
    { reason: 'invalid', requests: 1, spans: 1 },
    { reason: 'malformed', requests: 1, spans: 0 },
    { reason: 'too_old', requests: 1, spans: 2 },
  ]
  const recent = async (refusals) => (await refusals.recent(db)).toSorted((a, b) => a.reason.localeCompare(b.reason))
  expect(await recent(service.store.refusals)).toMatchObject(expected)
  await service.store.refusals.save(service.store.writes)
  expect(await recent(service.store.refusals)).toMatchObject(expected)
  await expect.poll(() => recent(new Refusals())).toMatchObject(expected)
  expect(await service.store.refusals.recent(db, Date.now() + 6 * MINUTE_MS)).toEqual([])
})
