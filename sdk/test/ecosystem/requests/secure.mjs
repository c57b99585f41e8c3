// Retries over TLS, and requests over TLS that are none.
import { connect } from 'node:http2'
import https from 'node:https'
import axios from 'axios'
import got from 'got'
import { Agent, request } from 'undici'
import {
  answering,
  each,
  ignore,
  loop,
  sleep,
  viaFetch,
  viaHttp,
  viaHttp2,
  viaUndici,
} from '../../requests/helpers.mjs'

const TRANSPORTS = {
  fetch: viaFetch,
  'node:https': (url, options) => viaHttp(url, options, https),
  axios: (url, { body, ...options } = {}) => axios(url, { ...options, data: body }),
  got: (url, options) => got(url, { ...options, retry: { limit: 0 } }),
  'node:http2, as HTTP/2': async (url, options) => {
    const { origin, pathname } = new URL(url)
    const session = connect(origin).on('error', ignore)
    await viaHttp2(session, pathname, options).finally(() => session.close())
  },
  'undici, as HTTP/2': (url, options) => viaUndici(request, url, { ...options, dispatcher }),
}
const dispatcher = new Agent({ allowH2: true })

const SCENES = {
  'a loop': (send, url, index) => loop(() => send(`${url}/flaky-${index}`)),
  'a loop over a POST': (send, url, index) => loop(() => send(url, { method: 'POST', body: `flaky-${index}` })),
  'a loop over bodies that break': (send, url, index) => loop(() => send(`${url}/cut-${index}`)),
  'separate callers': (send, url) =>
    each(3, (caller) => sleep(3 * caller).then(() => send(url, answering('503')).catch(ignore))),
}

export default Object.fromEntries(
  Object.entries(SCENES).flatMap(([scene, run]) =>
    Object.entries(TRANSPORTS).map(([name, send]) => [`${scene}: ${name}`, (url) => (index) => run(send, url, index)]),
  ),
)
