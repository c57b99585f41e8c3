import http from 'node:http'
import { text } from 'node:stream/consumers'

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
export const ignore = () => {}
export const each = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)))

/** A hand-written loop of three attempts. */
export async function loop(work, pause = () => sleep(25)) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work(attempt)
    } catch (error) {
      if (attempt === 3) throw error
      await pause()
    }
  }
}

function expectOk(status, body) {
  if (status >= 400) throw new Error('not ok')
  return body
}

export async function viaFetch(url, init) {
  const response = await fetch(url, init)
  return expectOk(response.status, await response.text())
}

export async function viaHttp(url, { body, ...options } = {}, transport = http) {
  const response = await new Promise((resolve, reject) => {
    const request = transport.request(url, options, resolve).on('error', reject)
    request.on('timeout', () => request.destroy()).end(body)
  })
  return expectOk(response.statusCode, await text(response))
}

export async function viaUndici(request, url, options) {
  const { statusCode, body } = await request(url, options)
  return expectOk(statusCode, await body.text())
}

export function viaHttp2(session, path, { body, headers, method = 'GET' } = {}) {
  return new Promise((resolve, reject) => {
    const stream = session.request({ ':path': path, ':method': method, ...headers })
    let status
    stream.on('response', (answer) => {
      status = answer[':status']
    })
    stream.on('error', reject).on('close', () => (status < 400 ? resolve() : reject(new Error('not ok'))))
    stream.resume().end(body)
  })
}

/** Asks the server for this answer. */
export const answering = (answer, more = {}) => ({ ...more, headers: { 'x-trace-answer': answer, ...more.headers } })
