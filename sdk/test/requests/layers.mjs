// Requests that several layers see.
import http from 'node:http'
import axios from 'axios'
import got from 'got'
import ky from 'ky'
import pRetry from 'p-retry'
import { observe, retry } from '../../dist/index.js'
import { answering, ignore, loop, sleep, viaFetch, viaHttp } from './helpers.mjs'

const flaky = (url, index) => `${url}/things/flaky-${index}`
const withRetry = (work) => pRetry(work, { minTimeout: 5, retries: 2 })

function loopOfCallbacks(url, done) {
  let triesLeft = 3
  const send = () =>
    http.get(url, (response) => response.resume().on('end', () => (--triesLeft > 0 ? setTimeout(send, 10) : done())))
  send()
}

export default {
  'calls in turn, each by a loop of callbacks': (url) => (index) =>
    new Promise((resolve) => {
      const third = () => loopOfCallbacks(`${url}/down-${index}`, resolve)
      const second = () => loopOfCallbacks(`${url}/down-${index}`, () => setTimeout(third, 10))
      loopOfCallbacks(`${url}/down-${index}`, second)
    }),
  'calls in turn, each tried twice': (url) => async (index) => {
    const send = () => viaFetch(`${url}/down-${index}`)
    for (let call = 0; call < 3; call++) await send().catch(send).catch(ignore)
  },
  'a worker that retries after the pause that it takes between calls': (url) => async (index) => {
    for (let call = 0; call < 5; call++) {
      await loop((attempt) => viaFetch(`${url}/${index}`, answering(call === 4 && attempt < 3 ? '503' : '200')))
      await sleep(25)
    }
  },
  'calls in turn, each of which gives up': (url) => async (index) => {
    for (let call = 0; call < 3; call++) await loop(() => viaFetch(`${url}/down-${index}`)).catch(ignore)
  },
  'a worker that posts other bodies without a pause': (url) => async (index) => {
    for (let order = 0; order < 8; order++) {
      const body = order === 7 ? `flaky-${index}` : `order ${order}`
      await loop(() => viaFetch(url, { method: 'POST', body }), ignore)
    }
  },
  'a shared helper': (url) => (index) => withRetry(() => viaFetch(flaky(url, index))),
  'work that calls two hosts': (url, _input, other) => (index) =>
    withRetry(() => viaFetch(`${other}/before`).then(() => viaFetch(flaky(url, index)))),
  'work that fans out': (url) => (index) =>
    withRetry(async () => {
      const results = await Promise.allSettled([0, 1].map((half) => viaFetch(flaky(url, 2 * index + half))))
      if (results.some(({ status }) => status === 'rejected')) throw new Error('not all')
    }),
  'observe around a loop': (url) => (index) =>
    observe({ operation: 'ask', dependency: new URL(url).port }, (attempt) =>
      attempt(() => loop(() => viaFetch(flaky(url, index)))),
    ),
  'retry without a dependency': (url) => (index) =>
    retry(() => fetch(flaky(url, index)), { operation: 'load', idempotent: true, quota: false, baseDelayMs: 1 }),
  'p-retry around a retrying got': (url) => (index) =>
    withRetry(() => got(`${url}/down-${index}`, { retry: { limit: 1, backoffLimit: 1, noise: 0 } })).catch(ignore),
  'got with a cache': (url) => async (index) => {
    const cache = new Map()
    for (let call = 0; call < 5; call++) {
      await got(`${url}/cached/${index}`, { cache })
      while (cache.size === 0) await sleep(1)
    }
  },
  'ky, whose body breaks': (url) => (index) => ky(`${url}/cut-${index}`).json().catch(ignore),
  'a redirect that fetch follows': (url) => (index) => loop(() => viaFetch(`${url}/moved-${index}`)),
  'a redirect that axios follows': (url) => (index) => loop(() => axios(`${url}/moved-${index}`)),
  'a redirect that nobody follows': (url) => (index) => viaHttp(`${url}/moved-${index}`),
  'a body that the caller drops': (url) => async () => (await fetch(url, answering('stream'))).body.cancel(),
  'a deadline of fetch': (url) => (index) =>
    fetch(`${url}/${index}`, answering('hang', { signal: AbortSignal.timeout(50) })).catch(ignore),
  'a timeout of node:http': (url) => (index) =>
    loop(() => viaHttp(`${url}/${index}`, answering('hang', { timeout: 50 }))).catch(ignore),
  'a timer that aborts each try': (url) => (index) =>
    loop(() => {
      const controller = new AbortController()
      setTimeout(() => controller.abort(), 50)
      return viaFetch(`${url}/${index}`, answering('hang', { signal: controller.signal }))
    }).catch(ignore),
  'a loop that gives up': (url) => (index) => loop(() => viaFetch(`${url}/down-${index}`)).catch(ignore),
}
