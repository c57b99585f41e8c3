// Plays a list of flows, which share URLs and connections.
import { Agent as HttpAgent } from 'node:http'
import pRetry from 'p-retry'
import { Agent, request } from 'undici'
import { answering, ignore, loop, sleep, viaFetch, viaHttp, viaUndici } from './helpers.mjs'

const agent = new HttpAgent({ keepAlive: true, maxSockets: 3 })
const dispatcher = new Agent({ connections: 3 })
const TRANSPORTS = {
  fetch: viaFetch,
  http: (url, options) => viaHttp(url, { ...options, agent }),
  undici: (url, options) => viaUndici(request, url, { ...options, dispatcher }),
}
const STYLES = {
  once: (work) => work(1),
  loop: (work, pauseMs) => loop(work, () => sleep(pauseMs)),
  'p-retry': (work, minTimeout) => pRetry(work, { retries: 2, minTimeout, factor: 1 }),
}

async function run(url, { transport, style, path, body, failures, failure, startMs, pauseMs }) {
  await sleep(startMs)
  const send = (attempt) =>
    TRANSPORTS[transport](
      url + path,
      answering(attempt <= failures ? failure : '200', body ? { method: 'POST', body } : {}),
    )
  await STYLES[style](send, pauseMs).catch(ignore)
}

export default { flows: (url, flows) => () => Promise.all(flows.map((flow) => run(url, flow))) }
