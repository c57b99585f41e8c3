// Identical requests that take turns in a queue, in an outage.
import { answering, each, ignore, loop, sleep, viaFetch, viaHttp } from './helpers.mjs'

const DOWN = answering('503')

/** Each job waits on a promise for its slot, as in p-limit. */
function semaphore(slots) {
  const waiting = []
  let free = slots
  return async (job) => {
    if (free > 0) free--
    else await new Promise((resolve) => waiting.push(resolve))
    try {
      return await job()
    } finally {
      if (waiting.length > 0) waiting.shift()()
      else free++
    }
  }
}

/** A job that ends calls the next, as in p-queue and fastq. */
function pool(slots) {
  const waiting = []
  let free = slots
  async function run({ job, resolve, reject }) {
    await job().then(resolve, reject)
    if (waiting.length > 0) run(waiting.shift())
    else free++
  }
  return (job) =>
    new Promise((resolve, reject) => {
      if (free === 0) return void waiting.push({ job, resolve, reject })
      free--
      run({ job, resolve, reject })
    })
}

function chain() {
  let last = Promise.resolve()
  return (job) => {
    const result = last.then(job)
    last = result.catch(ignore)
    return result
  }
}

const QUEUES = { semaphore, pool, chain }

function withQueue(scene) {
  return (url, { queue, slots }) => {
    const enqueue = QUEUES[queue](slots)
    return () => scene(url, (count, job) => each(count, (index) => enqueue(() => job(index)).catch(ignore)))
  }
}

export default {
  'over fetch': withQueue((url, run) => run(20, () => viaFetch(url, DOWN))),
  'over node:http': withQueue((url, run) => run(20, () => viaHttp(url, DOWN))),
  'in two batches': withQueue(async (url, run) => {
    await run(10, () => viaHttp(url, DOWN))
    await sleep(10)
    await run(10, () => viaHttp(url, DOWN))
  }),
  'when some succeed': withQueue((url, run) =>
    run(20, (index) => viaHttp(url, answering(index > 10 && index % 3 === 0 ? '200' : '503'))),
  ),
  'with a pause after each job': withQueue((url, run) => run(20, () => viaHttp(url, DOWN).finally(() => sleep(10)))),
  'after a healthy start': withQueue((url, run) =>
    run(20, (index) => viaFetch(url, answering(index < 10 || index % 3 === 0 ? '200' : '503'))),
  ),
  'jobs that retry at once': withQueue((url, run) => run(6, () => loop(() => viaHttp(url, DOWN), ignore))),
  'jobs that retry': withQueue((url, run) => run(6, () => loop(() => viaHttp(url, DOWN)))),
}
