import { afterAll, beforeAll, expect, it } from 'vitest'
import { spawnRetrylens, startTestService, type TestService } from '../../test/service.ts'
import { releases } from './test/releases.ts'

let service: TestService
beforeAll(async () => {
  service = await startTestService()
  await service.send(releases(Date.now()))
})
afterAll(() => service.stop())

const compare = (baseline: string, candidate: string, name = 'checkout') =>
  service.get(`/api/v1/compare?${new URLSearchParams({ service: name, baseline, candidate })}`)

it('finds the dependency that a release retries more, with exact counts and only its new findings', async () => {
  const answer = await compare('1.0', '2.0')
  expect(answer).toMatchObject({
    verdict: 'worse',
    summary: 'checkout 2.0 is worse than 1.0 on payments. 1 dependency could not be judged.',
    rows: [
      {
        dependency: 'payments',
        verdict: 'worse',
        reason: 'The candidate retries more.',
        overlap: true,
        baseline: { calls: 600, retries: 30, failed: 0 },
        candidate: { calls: 600, retries: 150, failed: 0, retryRate: 0.2 },
      },
      { dependency: expect.stringContaining('<img'), verdict: 'unknown', candidate: { calls: 3 } },
      { dependency: 'stock', verdict: 'same', baseline: { calls: 3000 }, candidate: { calls: 3000 } },
    ],
    newFindings: [{ kind: 'unsafe_retry', dependency: 'payments' }],
  })
})

it("does not hold an outage after the baseline's end against the candidate", async () => {
  expect(await compare('1.0', '1.1')).toMatchObject({ verdict: 'same', newFindings: [] })
})

it('finds a baseline that stopped days ago, and says that the times differ', async () => {
  expect(await compare('old', 'new', 'mailer')).toMatchObject({
    verdict: 'worse',
    summary: expect.stringContaining('ran at different times'),
    // These spans do not say that a call gave up.
    rows: [{ overlap: false, reason: 'The candidate fails more.', candidate: { calls: 200, failed: 40 } }],
  })
})

it('refuses a question that lacks a version, or has one twice', async () => {
  await expect(service.get('/api/v1/compare?service=checkout&baseline=1.0')).rejects.toThrow(/400.*candidate/)
  await expect(compare('1.0', '1.0')).rejects.toThrow(/400.*must differ/)
})

it.each([
  ['1.0', '1.1', 0, 'SAME: checkout 1.1 retries and fails about as much as 1.0.'],
  ['2.0', '1.0', 0, 'BETTER'],
  ['1.0', '2.0', 1, "`shouldRetry: ({ error }) => (error.cause ?? error).code === 'ECONNREFUSED'`"],
  ['1.0', 'mistyped', 2, 'No calls of checkout mistyped were recorded'],
])('the command, from %s to %s, exits with %i', async (baseline, candidate, code, text) => {
  const args = ['compare', '--service', 'checkout', '--baseline', baseline, '--candidate', candidate]
  const spawned = spawnRetrylens(args, { RETRYLENS_ENDPOINT: service.url })
  expect([await spawned.exited, spawned.output()]).toEqual([code, expect.stringContaining(text)])
})
