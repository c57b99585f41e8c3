import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { DAY_MS } from '../model/time.ts'
import { Expiry } from '../store/retention.ts'
import { DEFAULT_RETENTION } from '../store/retention-periods.ts'
import { startTestService } from './service.ts'
import { fixed } from './spans.ts'

let service
const late = () => [fixed({ time: Date.now() - 3 * DAY_MS })]
const shed = () =>
  new Expiry({ ...service.store, retention: { ...DEFAULT_RETENTION, maxDiskBytes: 1 } }).sweep(Date.now())
const rejected = async (answer) => (await answer.json()).partialSuccess?.rejectedSpans
async function counted() {
  await service.settle()
  return (await service.get('/api/v1/rates?from=now-5d')).rows[0].attempts
}

beforeEach(async () => {
  service = await startTestService()
  await service.send(late())
  await service.settle()
})
afterEach(() => service.stop())

test('a span acknowledged just before its day is deleted is counted', async () => {
  await service.send(late())
  await shed()
  expect(await counted()).toBe(2)
})

test('a span sent just after its day was deleted is rejected', async () => {
  await shed()
  expect(await rejected(await service.send(late()))).toBe('1')
})

test('a span whose day is deleted during its commit is not acknowledged, and its company counts once', async () => {
  const { intake } = service.store
  vi.spyOn(intake, 'accept').mockImplementationOnce((block) => shed().then(() => intake.accept(block)))
  const spans = [...late(), fixed({ time: Date.now() - 1000 })]
  expect((await service.send(spans)).status).toBe(503)
  expect(await rejected(await service.send(spans))).toBe('1')
  expect(await counted()).toBe(2)
})
