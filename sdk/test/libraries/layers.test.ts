import { test } from 'vitest'
import type { Received } from '../sink.ts'
import { REGISTER, startStage } from './run.ts'

test.concurrent('p-retry around the AWS SDK shows 3 outer and 9 inner attempts, linked', async (context) => {
  const { sink, upstream, program } = await startStage(context)
  await program(`
    import pRetry from 'p-retry'
    const describeTable = await client('aws-sdk')
    await pRetry(() => describeTable('down-1'), { retries: 2, minTimeout: 1 }).catch(ignore)
  `)
  const outer = sink.attempts({ library: 'p-retry' })
  const inner = { library: 'aws-sdk', parentSequenceId: outer[0].sequenceId }
  context.expect(upstream.log).toHaveLength(9)
  context.expect(sink.figures({ library: 'p-retry' })).toMatchObject({ calls: 1, attempts: 3, failed: 1 })
  context.expect(sink.figures(inner)).toMatchObject({ calls: 3, attempts: 9, stopReasons: { max_attempts: 3 } })
  context.expect(sink.sequences(inner).map((attempts) => attempts.length)).toEqual([3, 3, 3])
})

test.concurrent('a chain of two services shows 3 outer and 9 inner attempts, linked', async (context) => {
  const { sink, upstream, node } = await startStage(context)
  const { stdout } = await node([...REGISTER, '--require', './telemetry.cjs', 'chain.cjs'], {
    OTEL_SERVICE_NAME: 'front',
  })
  const outer = sink.attempts({ service: 'front' })
  context.expect(upstream.log).toHaveLength(9)
  context.expect(sink.figures({ service: 'front' })).toMatchObject({ calls: 1, attempts: 3 })
  context
    .expect(sink.figures({ service: 'back', parentSequenceId: outer[0].sequenceId }))
    .toMatchObject({ calls: 3, attempts: 9 })
  // Only the random ID travels.
  context.expect(outer[0].correlationId).toBe('order-1042')
  const [baggage] = stdout.match(/^baggage: .*/m) ?? []
  context.expect(baggage).toMatch(new RegExp(`^baggage: [\\w.]+=${outer[0].sequenceId}$`))
})

test.concurrent('a retrying dispatcher inside another, under ky, is linked layer to layer', async (context) => {
  const { sink, upstream, program } = await startStage(context)
  await program(`
    import ky from 'ky'
    import { Agent, RetryAgent, request } from 'undici'
    const twice = { maxRetries: 1, minTimeout: 1 }
    const dispatcher = new RetryAgent(new RetryAgent(new Agent(), twice), twice)
    const fetch = ({ url }) => request(url, { dispatcher })
    await ky(url + '/down-1', { fetch, retry: { limit: 1, shouldRetry: () => true, delay: () => 1 } }).catch(ignore)
  `)
  const under = (layer: Received[]) =>
    sink.attempts().filter((inner) => layer.some(({ sequenceId }) => sequenceId === inner.parentSequenceId))
  const outer = sink.attempts({ library: 'ky' })
  context.expect([outer.length, under(outer).length, under(under(outer)).length]).toEqual([2, 4, 8])
  context.expect(upstream.log).toHaveLength(8)
})

test.concurrent('a loop that is also under observe counts once', async (context) => {
  const { sink, program } = await startStage(context)
  await program(`
    import { observe } from '@retrylens/sdk'
    import { retry, handleAll } from 'cockatiel'
    import pRetry from 'p-retry'
    const load = async (id) => { if (!(await fetch(url + '/' + id)).ok) throw new Error('failed') }
    await observe({ operation: 'first' }, (attempt) => pRetry(() => attempt(() => load('flaky-1')), { minTimeout: 1 }))
    await observe({ operation: 'second' }, (attempt) => retry(handleAll, {}).execute(() => attempt(() => load('flaky-2'))))
  `)
  context.expect(sink.figures()).toMatchObject({ calls: 2, attempts: 6, recovered: 2 })
  context.expect(sink.figures({ operation: 'first', library: 'p-retry' }).attempts).toBe(3)
  context.expect(sink.figures({ operation: 'second', library: 'cockatiel' }).attempts).toBe(3)
})

test.concurrent('a client with its retries off is no layer inside another', async (context) => {
  const { sink, program } = await startStage(context)
  await program(`
    import got from 'got'
    import pRetry from 'p-retry'
    await pRetry(() => got(url + '/flaky-1', { retry: { limit: 0 } }), { minTimeout: 1 })
  `)
  context.expect(sink.attempts().map(({ library }) => library)).toEqual(['p-retry', 'p-retry', 'p-retry'])
})

test.concurrent.for([
  ['a retrying dispatcher', 'setGlobalDispatcher(new RetryAgent(new Agent(), { maxRetries: 1, minTimeout: 1 }))'],
  ['a retrying global fetch', 'globalThis.fetch = createFetch({ maxAttempts: 2, baseDelayMs: 1 })'],
])('ky is linked to %s that it was not told of', async ([, setUp], context) => {
  const { sink, program } = await startStage(context)
  await program(`
    import { createFetch } from '@retrylens/sdk'
    import ky from 'ky'
    import { Agent, RetryAgent, setGlobalDispatcher } from 'undici'
    await ky(url + '/ok-1').text()
    ${setUp}
    await ky(url + '/down-1', { retry: { limit: 1, shouldRetry: () => true, delay: () => 1 } }).catch(ignore)
  `)
  const [, { sequenceId }] = sink.attempts({ library: 'ky' })
  context.expect(sink.figures({ parentSequenceId: sequenceId })).toMatchObject({ calls: 2, attempts: 4 })
})

const WRAPPED = ['p-retry', 'axios-retry', 'ky', 'undici RetryAgent', 'undici interceptor', 'aws-sdk']

// What is required is another copy of the SDK than that of `register`.
test.concurrent.for(WRAPPED.flatMap((name) => ['import', 'require'].map((load) => [name, load])))(
  '%s counts once under register together with an adapter by %s',
  async ([name, load], context) => {
    const { sink, program } = await startStage(context)
    const { warnings } = await program(`
      const require = (await import('node:module')).createRequire(process.cwd() + '/')
      const hand = await ${load}('@retrylens/sdk/adapters')
      await client('${name}').then((send) => send('flaky-1'))
      await (await clients['${name}']({ load: (name) => import(name), url, hand }))('flaky-2')
    `)
    context.expect(warnings).toEqual([])
    context.expect(sink.figures()).toMatchObject({ calls: 2, attempts: 6, recovered: 2 })
    const planned = sink.attempts({ attempt: 2 }).map(({ plannedBackoffMs }) => typeof plannedBackoffMs)
    context.expect(planned[1]).toBe(planned[0])
  },
)
