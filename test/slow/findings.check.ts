import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { forwardedRequests } from '../../analytics/findings/test/layers.ts'
import { call, seeded, times, UNAVAILABLE } from '../../analytics/findings/test/traffic.ts'
import { floorTo, HOUR_MS } from '../../model/time.ts'
import { type PartialAttempt, record } from '../../store/test/open.ts'
import { startTestService, type TestService } from '../service.ts'

const from = floorTo(Date.now() - 14 * HOUR_MS, HOUR_MS)

let service: TestService
beforeAll(async () => {
  service = await startTestService()
})
afterAll(() => service.stop())

const store = (attempts: PartialAttempt[]) => record(service.store, attempts)
const ask = (route: string, query: string) => service.get(`/api/v1/${route}?from=${from}&${query}`)

it('reads a loop that never gives up', async () => {
  await store(
    call(
      seeded(13),
      from,
      { service: 'forever' },
      { answer: (attempt) => (attempt <= 30_000 ? UNAVAILABLE : undefined), wait: () => 0, maxAttempts: Infinity },
    ),
  )
  expect((await ask('policy', 'service=forever')).recorded).toMatchObject({ calls: 1, retries: 30_000 })
  expect((await ask('findings', 'service=forever')).reviewed).toMatchObject({ attempts: 30_001, complete: true })
})

describe('layers of retries', () => {
  const chain = forwardedRequests(from)
  const nested = async (query: string) =>
    (await ask('findings', query)).findings.filter(({ kind }) => kind === 'nested_retries')

  it('are found among thousands of requests in which both retried and nothing multiplied', async () => {
    const dependency = 'checkout.prod.svc.cluster.local'
    // Of each of these, only the last outer attempt reaches the inner service.
    const innocent = chain('rare', dependency, 'checkout', undefined, 1500)
      .filter(({ service: name, sequenceId }) => name === 'storefront' || Number(sequenceId) % 3 === 2)
      .map((one) => ({ ...one, correlationId: `innocent-${one.correlationId}`, sequenceId: `i${one.sequenceId}` }))
    await store([...innocent, ...chain('rare', dependency, 'checkout')])
    expect(await nested('environment=rare')).toMatchObject([{ summary: expect.stringContaining('in 6 calls') }])
  })

  it("are found in a quiet caller's requests, however many a busy caller of the same service has", async () => {
    const dependency = 'checkout.prod.svc.cluster.local'
    const quiet = chain('shared', dependency, 'checkout').map((one) => ({
      ...one,
      service: one.service === 'storefront' ? 'admin' : one.service,
      correlationId: `admin-${one.correlationId}`,
      sequenceId: `a${one.sequenceId}`,
    }))
    await store([...quiet, ...chain('shared', dependency, 'checkout', undefined, 600)])
    expect(await nested('environment=shared&service=admin')).toMatchObject([
      { service: 'admin', summary: expect.stringContaining('in 6 calls') },
    ])
  })

  /** Jobs whose layers of retries come after 600 healthy calls under the same ID. */
  function batches(environment: string, ids: number, requests: number) {
    const dependency = 'checkout.prod.svc.cluster.local'
    const failing = chain(environment, dependency, 'checkout', undefined, requests).map((one) => {
      const request = Number(one.correlationId?.split('-')[1])
      return {
        ...one,
        sequenceId: `${one.service}-${one.sequenceId}`,
        correlationId: `job-${request % ids}`,
        time: Number(one.time) + 1000 + request * 10_000,
      }
    })
    const healthy = { environment, service: 'checkout' }
    return [
      ...failing,
      ...times(600 * ids, (at) => ({ ...healthy, correlationId: `job-${at % ids}`, time: from + at / ids })),
    ]
  }

  it('are found late in a batch job that has one ID', async () => {
    await store(batches('batch', 1, 6))
    expect(await nested('environment=batch')).toMatchObject([{ summary: expect.stringContaining('in 6 calls') }])
  })

  it('leave a gap where too many calls share their IDs', async () => {
    await store(batches('batches', 100, 100))
    expect((await ask('findings', 'environment=batches')).reviewed).toMatchObject({
      complete: false,
      gaps: expect.arrayContaining([expect.objectContaining({ text: expect.stringContaining('first 500 calls') })]),
    })
  })
})
