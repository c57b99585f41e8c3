import { Agent, request } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Body } from './encode.ts'

const CONNECTIONS = 32
const MAX_RESENDS = 30

/**
 * Posts every body over 32 connections, resending after a 503 as an exporter does. Gives the number of 503s.
 * Without a pace, they go as fast as they are taken.
 */
export async function sendAll(url: string, bodies: Iterable<Body>, bodiesASecond = Infinity): Promise<number> {
  const agent = new Agent({ keepAlive: true, maxSockets: CONNECTIONS })
  const queue = bodies[Symbol.iterator]()
  const began = performance.now()
  let [taken, refusals] = [0, 0]

  const post = ({ contentType, contentEncoding = 'identity', bytes }: Body): Promise<number | undefined> =>
    new Promise((resolve, reject) => {
      const headers = {
        'content-type': contentType,
        'content-encoding': contentEncoding,
        'x-retrylens-sent-at': Date.now(),
      }
      request(`${url}/v1/traces`, { method: 'POST', agent, headers }, (response) =>
        response.resume().on('end', () => resolve(response.statusCode)),
      )
        .on('error', reject)
        .end(bytes)
    })

  async function sender(): Promise<void> {
    for (let next = queue.next(); !next.done; next = queue.next()) {
      const earlyMs = began + (taken++ * 1000) / bodiesASecond - performance.now()
      if (earlyMs > 0) await sleep(earlyMs)
      let status = await post(next.value)
      for (let resends = 0; status === 503 && resends < MAX_RESENDS; resends++) {
        refusals++
        await sleep(1000)
        status = await post(next.value)
      }
      if (status !== 200) throw new Error(`The collector answered ${status}.`)
    }
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, sender)).finally(() => agent.destroy())
  return refusals
}

export function* mapped<From, To>(items: Iterable<From>, map: (item: From) => To): Generator<To> {
  for (const item of items) yield map(item)
}
