// Requests that look alike, in an outage, and are no retries.
import { once } from 'node:events'
import { createServer, get } from 'node:http'
import { connect } from 'node:http2'
import { Agent, request } from 'undici'
import { answering, each, ignore, sleep, viaFetch, viaHttp, viaHttp2, viaUndici } from './helpers.mjs'

const DOWN = answering('503')

async function inTurn(count, work) {
  for (let index = 0; index < count; index++) await work(index).catch(ignore)
}

/** Three successes, three failures and a success, all with the same pause. */
const pollThroughBlip = (send, url) =>
  inTurn(7, (round) => send(url, answering(round >= 3 && round < 6 ? '503' : '200')).finally(() => sleep(200)))

/** Its five checks are answered while the interval still runs, as in a service. */
async function onInterval(check) {
  const checks = []
  let timer
  await new Promise((resolve) => {
    timer = setInterval(() => (checks.length < 5 ? checks.push(check().catch(ignore)) : resolve()), 20)
  })
  await Promise.all(checks)
  clearInterval(timer)
}

/** Fifty of these run at once too, and then each has fewer callers. */
const crowd = (size) => (size === 'few' ? 3 : 40)

/**
 * Each poller fails twice after three successes. A failure elsewhere keeps causes tracked throughout, so the pollers are
 * known by the timers that they set, however late those fire.
 */
const pollers = (staggerMs) => (url, size, other) => async (index) => {
  await viaHttp(other, DOWN).catch(ignore)
  const backoff = setTimeout(ignore, 170_000)
  await each(crowd(size), async (poller) => {
    await sleep(staggerMs * poller)
    await inTurn(6, async (round) => {
      await sleep(60)
      await viaHttp(`${url}/status/${index}`, answering(round === 3 || round === 4 ? '503' : '200'))
    })
  })
  clearTimeout(backoff)
}

export default {
  'callers of one URL': (url, size) => () =>
    each(crowd(size), (index) => sleep(3 * index).then(() => viaFetch(url, DOWN).catch(ignore))),
  'callers of one URL over node:http': (url, size) => () =>
    each(crowd(size), (index) => sleep(3 * index).then(() => viaHttp(url, DOWN).catch(ignore))),
  'callers of one URL over HTTP/2': (url, size) => async () => {
    const session = connect(url)
    await each(crowd(size), (index) => sleep(index).then(() => viaHttp2(session, '/', DOWN).catch(ignore)))
    session.close()
  },
  'callers that wait in a full undici pool': (url, size) => () => {
    const dispatcher = new Agent({ connections: 2 })
    return each(crowd(size), () => viaUndici(request, url, { ...DOWN, dispatcher }).catch(ignore))
  },
  'a health check on an interval': (url) => () => onInterval(() => viaFetch(url, DOWN)),
  'a health check that runs once before its interval is set': (url) => async () => {
    await viaFetch(url, DOWN).catch(ignore)
    await onInterval(() => viaFetch(url, DOWN))
  },
  'a poll through a blip': (url) => (index) => pollThroughBlip(viaFetch, `${url}/jobs/${index}`),
  'a poll through a blip over node:http': (url) => (index) => pollThroughBlip(viaHttp, `${url}/jobs/${index}`),
  'a poll whose pause varies': (url) => (index) =>
    inTurn(6, (round) =>
      viaHttp(`${url}/jobs/${index}`, answering(round < 3 ? '200' : '503')).finally(() =>
        sleep([350, 600, 450, 700, 550, 0][round]),
      ),
    ),
  'workers that loop on one URL': (url) => (index) => {
    let sent = 0
    return each(3, async () => {
      while (sent < 30) await viaFetch(`${url}/next/${index}`, answering(sent++ < 20 ? '200' : '503')).catch(ignore)
    })
  },
  'a queue of callbacks, after a healthy start': (url) => (index) =>
    new Promise((resolve) => {
      let sent = 0
      const next = () =>
        get(`${url}/next/${index}`, answering(sent++ < 10 ? '200' : '503'), (response) =>
          response.resume().on('end', sent < 20 ? next : resolve),
        )
      next()
    }),
  'dense pollers of one URL': pollers(2),
  'pollers of one URL, in step': pollers(0),
  pages: (url) => (index) => inTurn(5, (page) => viaFetch(`${url}/items?list=${index}&page=${page}`, DOWN)),
  'a fan-out': (url) => async (index) => {
    await viaFetch(`${url}/lists/${index}`, DOWN).catch(ignore)
    await each(5, (item) => viaFetch(`${url}/items/${index}-${item}`, DOWN).catch(ignore))
  },
  'other bodies of one length': (url) => () =>
    inTurn(5, (order) => viaFetch(url, { ...DOWN, method: 'POST', body: `{"order":${order}}` })),
  'other bodies over node:http': (url) => () =>
    inTurn(5, (order) => viaHttp(url, { ...DOWN, method: 'POST', body: `{"order":${order}}` })),
  'other bodies in Requests': (url) => () =>
    inTurn(5, (order) => viaFetch(new Request(url, { ...DOWN, method: 'POST', body: `{"order":${order}}` }))),
  'bodies that are too long to compare': (url) => (index) =>
    inTurn(index ? 0 : 2, (last) => viaHttp(url, { ...DOWN, method: 'PUT', body: `${'x'.repeat(2 ** 20)}${last}` })),
  "other users' credentials": (url) => async () => {
    for (const name of ['authorization', 'cookie', 'x-api-key', 'x-tenant']) {
      await inTurn(2, (user) => viaFetch(url, answering('503', { headers: { [name]: `user${user}` } })))
    }
  },
  'inbound requests that take turns at one URL': (url) => async (index) => {
    let turn = Promise.resolve()
    const server = createServer(async (_, response) => {
      turn = turn.then(() => viaFetch(`${url}/shared/${index}`, DOWN).catch(ignore))
      await turn
      response.end()
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    await each(3, () => viaHttp(`http://127.0.0.1:${server.address().port}`, { agent: false }))
    server.close()
  },
}
