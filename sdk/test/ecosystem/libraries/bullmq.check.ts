import { Queue } from 'bullmq'
import { Redis } from 'ioredis'
import { type TestContext, test } from 'vitest'
import { outsideProgram } from '../../../../test/outside.ts'
import { gaveUp, retried, startStage, success } from '../../libraries/run.ts'
import { startRedis } from '../../redis.ts'

const redisServer = outsideProgram('redis-server')

async function startQueue(context: TestContext) {
  const [stage, redis] = await Promise.all([startStage(context), startRedis(redisServer as string)])
  const connection = new Redis(redis.socket)
  const queue = new Queue('emails', { connection, defaultJobOptions: { attempts: 3 } })
  context.onTestFinished(async () => {
    await queue.close()
    connection.disconnect()
    await redis.stop()
  })
  /** Runs a worker in a process of its own, for so many deliveries that end. */
  const work = (deliveries: number, processor: string, options = '') =>
    stage.program(
      `import { DelayedError, UnrecoverableError, Worker } from 'bullmq'
       import { Redis } from 'ioredis'
       const connection = new Redis(process.env.REDIS, { maxRetriesPerRequest: null })
       let [started, ended] = [0, 0]
       const processor = ${processor}
       const worker = new Worker('emails', async (...args) => {
         if (++started === ${deliveries}) worker.pause(true)
         return processor(...args).catch((error) => { if (error instanceof DelayedError) ended++; throw error })
       }, { connection, ${options} })
       const count = () => ++ended === ${deliveries} && worker.close().then(() => connection.disconnect())
       worker.on('completed', count).on('failed', count)`,
      { REDIS: redis.socket },
      import.meta.dirname,
    )
  return { ...stage, queue, work }
}

const withRedis = test.skipIf(!redisServer).concurrent

withRedis("a job is one call across three workers, found by the job's ID", async (context) => {
  const { sink, queue, work } = await startQueue(context)
  await queue.add('welcome', {}, { jobId: 'order-1042', backoff: 10 })
  for (const _ of [1, 2, 3]) await work(1, `async (job) => { if (job.attemptsMade < 2) throw new Error('busy') }`)
  const named = { dependency: 'emails', operation: 'welcome', library: 'bullmq', maxAttempts: 3 }
  context
    .expect(sink.sequences({ correlationId: 'order-1042' }))
    .toMatchObject([[retried({ ...named, attempt: 1 }), retried({ attempt: 2 }), success({ ...named, attempt: 3 })]])
})

withRedis('50 jobs that send a request count it once, under its host', async (context) => {
  const { sink, upstream, queue, work } = await startQueue(context)
  await queue.addBulk(Array.from({ length: 50 }, (_, id) => ({ name: `sync ${id}`, data: id })))
  await work(
    150,
    `async (job) => { if (!(await fetch(url + '/flaky-' + job.data)).ok) throw new Error('no') }`,
    'concurrency: 50',
  )
  context.expect(upstream.log).toHaveLength(150)
  context.expect(sink.figures()).toMatchObject({ calls: 50, attempts: 150, recovered: 50, failed: 0 })
  context.expect(sink.attempts({ dependency: upstream.host, operation: 'sync {id}' })).toHaveLength(150)
  context.expect(sink.sequences()).toHaveLength(50)
})

withRedis('a job gives up at its limit, when it is unrecoverable, or when its backoff says so', async (context) => {
  const { sink, queue, work } = await startQueue(context)
  await queue.add('limit', {}, { attempts: 2 })
  await queue.add('final', {})
  await queue.add('refused', {}, { backoff: { type: 'custom' } })
  const processor = `async ({ name }) => { throw name === 'final' ? new UnrecoverableError('no') : new Error('busy') }`
  await work(4, processor, 'settings: { backoffStrategy: () => -1 }')
  context.expect(sink.attempts({ operation: 'limit' })).toMatchObject([retried(), gaveUp('max_attempts')])
  context.expect(sink.attempts({ operation: 'final' })).toMatchObject([gaveUp('permanent')])
  context.expect(sink.attempts({ operation: 'refused' })).toMatchObject([gaveUp('unknown')])
})

withRedis('a job that postpones itself has not failed', async (context) => {
  const { sink, queue, work } = await startQueue(context)
  await queue.add('later', {})
  await work(
    2,
    `async (job, token) => {
       if (job.attemptsStarted > 1) return
       await job.moveToDelayed(Date.now(), token)
       throw new DelayedError()
     }`,
  )
  context.expect(sink.attempts()).toMatchObject([success({ attempt: 1 })])
})
