// As ../../libraries/clients.cjs, for the adapters whose packages are installed here.
const OPTIONS = { retries: 2, minTimeout: 20, factor: 1 }

async function fetchId(url, id) {
  const response = await fetch(`${url}/things/${id}`)
  const body = await response.json()
  if (!response.ok) throw new Error('The request failed')
  return body.id
}

module.exports = {
  retry({ url }) {
    return (id) =>
      new Promise((resolve, reject) => {
        const operation = require('retry').operation(OPTIONS)
        const failed = (error) => operation.retry(error) || reject(error)
        operation.attempt(() => fetchId(url, id).then((found) => operation.retry() || resolve(found), failed))
      })
  },

  'promise-retry'({ url }) {
    return (id) => require('promise-retry')((again) => fetchId(url, id).catch(again), OPTIONS)
  },

  bullmq({ url }) {
    const { Queue, Worker } = require('bullmq')
    const connection = { path: process.env.REDIS }
    const queue = new Queue('things', { connection })
    const waiting = new Map()
    new Worker('things', async ({ id }) => await fetchId(url, id), { connection })
      .on('completed', ({ id }, found) => waiting.get(id).resolve(found))
      .on('failed', ({ id, finishedOn }, error) => finishedOn && waiting.get(id).reject(error))
    return (jobId) =>
      new Promise((resolve, reject) => {
        waiting.set(jobId, { resolve, reject })
        queue.add('load', {}, { jobId, attempts: 3 })
      })
  },
}
