import { createHash } from 'node:crypto'
import { field } from '../classify/field.ts'
import { beginCall, type Call, watch } from '../recorder/index.ts'
import { usedAllAttempts } from './call.ts'
import type { Library } from './library.ts'
import { ownerOf, patchMethod, safely } from './patch.ts'

const LIBRARY = 'bullmq'
/** A processor throws these to put its job back, which costs the job no attempt. */
const POSTPONES = /^(?:DelayedError|WaitingError|WaitingChildrenError|bullmq:rateLimitExceeded)$/

interface Job {
  id?: string
  name: string
  queueName: string
  timestamp: number
  attemptsMade: number
  finishedOn?: number
  opts: { attempts?: number }
  moveToFailed(error: unknown, ...rest: unknown[]): Promise<unknown>
}

interface Worker {
  callProcessJob(job: Job, ...rest: unknown[]): unknown
}

const failedCalls = new WeakMap<Job, Call>()

/** Only after this does the job know whether it comes back, since a backoff strategy may refuse. */
function watchFailing(job: Job): void {
  patchMethod(
    ownerOf(job, 'moveToFailed'),
    'moveToFailed',
    (original) =>
      function (this: Job, error, ...rest) {
        const call = failedCalls.get(this)
        if (!call) return original.call(this, error, ...rest)
        const moved = (): void => {
          if (!this.finishedOn) call.handOver()
          else if (field(error, 'name') === 'UnrecoverableError') call.end('permanent')
          else call.end(usedAllAttempts(call) ? 'max_attempts' : 'unknown')
        }
        // A job that cannot be moved stalls, and is delivered again.
        return watch(
          () => original.call(this, error, ...rest),
          moved,
          () => call.handOver(),
        )
      },
  )
}

function begin(job: Job, libraryVersion: string): Call {
  watchFailing(job)
  // Every worker arrives at the same ID. The time tells apart jobs whose own ID is used again.
  const sequenceId = createHash('sha256')
    .update(`${job.queueName} ${job.id} ${job.timestamp}`)
    .digest('hex')
    .slice(0, 16)
  const call = beginCall(
    {
      operation: String(job.name).replace(/[^\s:]*\d{3}[^\s:]*|\b\d+\b/g, '{id}'),
      library: LIBRARY,
      libraryVersion,
      maxAttempts: job.opts.attempts || 1,
      continues: { sequenceId, attempt: job.attemptsMade + 1 },
    },
    // A job is no part of whatever was running when its worker was made.
    { correlationId: job.id, attempt: undefined },
  )
  // A job that sends a request takes that host's name instead.
  call.dependency = job.queueName
  return call
}

function watchWorker(prototype: Worker, version: string): void {
  patchMethod(
    prototype,
    'callProcessJob',
    (original) =>
      function (this: Worker, job, ...rest) {
        const call = safely(LIBRARY, () => begin(job, version))
        if (!call) return original.call(this, job, ...rest)
        const attempt = call.attempt()
        const succeeded = (): void => {
          attempt.succeed()
          call.end()
        }
        const failed = (error: unknown): void => {
          if (POSTPONES.test(`${field(error, 'name')}`) || POSTPONES.test(`${field(error, 'message')}`))
            attempt.discard()
          else attempt.fail(error)
          failedCalls.set(job, call)
        }
        return watch(() => attempt.run(() => original.call(this, job, ...rest)), succeeded, failed)
      },
  )
}

export const BULLMQ: Library = {
  name: LIBRARY,
  majors: [5, 6],
  commonJs: true,
  patches: [
    {
      files: ['dist/cjs/classes/worker.js'],
      target: 'Worker.prototype',
      late: (exports) => exports.Worker?.prototype,
      adapter: watchWorker,
    },
  ],
}
