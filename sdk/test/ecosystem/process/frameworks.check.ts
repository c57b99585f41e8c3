import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { Agent, request } from 'node:http'
import { Agent as SecureAgent, request as secureRequest } from 'node:https'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { outsideProgram } from '../../../../test/outside.ts'
import { CHECKOUT, closedEndpoint, PRELOAD, projectForTest, startNode } from '../../program.ts'
import type { Sink } from '../../sink.ts'
import {
  ECOSYSTEM,
  installed,
  LOOP,
  ONE_RECOVERED_CALL,
  shopWith,
  startServers,
  TRACE_ID,
  TRACEPARENT,
} from './stage.ts'

const openssl = outsideProgram('openssl')

/** Two requests on one connection, of which only the first has IDs. The server calls the upstream at `body.path`. */
async function expectOwnIds(sink: Sink, url: string, agent = new Agent({ keepAlive: true, maxSockets: 1 })) {
  const send = url.startsWith('https') ? secureRequest : request
  const post = (path: string, ids = {}) =>
    new Promise((resolve, reject) => {
      const headers = { 'content-type': 'application/json', ...ids }
      send(url, { method: 'POST', agent, headers }, (response) => response.resume().on('end', resolve))
        .on('error', reject)
        .end(JSON.stringify({ path }))
    })
  await post('/first', { 'x-request-id': 'one', traceparent: TRACEPARENT })
  await post('/second')
  agent.destroy()
  await expect.poll(() => sink.figures(), { timeout: 30_000 }).toMatchObject({ calls: 2, attempts: 6, recovered: 2 })
  for (const filter of [{ correlationId: 'one' }, { traceId: TRACE_ID }]) {
    expect(sink.attempts(filter).map(({ operation }) => operation)).toEqual(Array(3).fill('GET /first'))
  }
  expect(sink.figures({ correlationId: undefined, service: 'shop' })).toMatchObject(ONE_RECOVERED_CALL)
  expect(sink.attempts()[0].resource['retrylens.served_hosts']).toBe(new URL(url).host)
}

/** Starts a server that prints its address. */
async function serve(cwd: string, words: string[], env: Record<string, string>) {
  const { output } = startNode(words, { cwd, env })
  const address = () => /https?:\/\/127\.0\.0\.1:\d+/.exec(output.stdout)?.[0] ?? output.stderr
  await expect.poll(address, { timeout: 90_000 }).toMatch(/^http/)
  return address()
}

const FASTIFY = (options = '') => `import Fastify from 'fastify'
  import { readFileSync } from 'node:fs'
  const app = Fastify(${options}).post('/', ({ body }) => charge(body.path).then(() => ({})))
  console.log(await app.listen({ host: '127.0.0.1', port: 0 }))`

const NEST = `import 'reflect-metadata'
  import { Body, Controller, Module, Post } from '@nestjs/common'
  import { NestFactory } from '@nestjs/core'
  class Orders { place(body) { return charge(body.path) } }
  Body()(Orders.prototype, 'place', 0)
  Post()(Orders.prototype, 'place', Object.getOwnPropertyDescriptor(Orders.prototype, 'place'))
  Controller()(Orders)
  class Shop {}
  Module({ controllers: [Orders] })(Shop)
  const app = await NestFactory.create(Shop, { logger: false })
  await app.listen(0, '127.0.0.1')
  console.log(await app.getUrl())`

test.each([
  ['Fastify', FASTIFY(), ['fastify']],
  ['NestJS', NEST, ['reflect-metadata', '@nestjs/common', '@nestjs/core']],
])("under %s, a request's IDs find its retries", async (_, source, packages) => {
  const { sink, env } = await startServers()
  const cwd = shopWith({ 'main.mjs': LOOP + source }, ...packages)
  await expectOwnIds(sink, await serve(cwd, ['--require', PRELOAD, 'main.mjs'], env))
})

test.skipIf(!openssl).each([
  ['HTTPS', '{ https: pair }'],
  ['an HTTP/2 server that allows HTTP/1', '{ http2: true, https: { ...pair, allowHTTP1: true } }'],
])('and over %s', async (_, options) => {
  const { sink, env } = await startServers()
  const pair = "const pair = { key: readFileSync('key'), cert: readFileSync('cert') }\n"
  const cwd = shopWith({ 'main.mjs': LOOP + pair + FASTIFY(options) }, 'fastify')
  const words =
    'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=shop -addext subjectAltName=IP:127.0.0.1'
  execFileSync(String(openssl), words.split(' '), { cwd, stdio: 'ignore' })
  const agent = new SecureAgent({ keepAlive: true, maxSockets: 1, ca: readFileSync(join(cwd, 'cert')) })
  await expectOwnIds(sink, await serve(cwd, ['--require', PRELOAD, 'main.mjs'], env), agent)
})

test('and in a Next.js standalone build, by the preload or by instrumentation.js', { timeout: 280_000 }, async () => {
  // Next.js follows no link out of its project, so the project is made inside this checkout.
  mkdirSync(join(ECOSYSTEM, 'dist'), { recursive: true })
  const project = mkdtempSync(join(ECOSYSTEM, 'dist/next-'))
  onTestFinished(() => rmSync(project, { recursive: true }))
  const files = {
    'package.json': '{ "name": "shop" }',
    'next.config.js': `module.exports = { output: 'standalone', outputFileTracingRoot: ${JSON.stringify(ECOSYSTEM)} }`,
    'app/orders/route.js': `${LOOP}
      export async function POST(request) { await charge((await request.json()).path); return new Response() }`,
    'instrumentation.js': `export async function register() {
      if (process.env.NEXT_RUNTIME === 'nodejs' && process.env.STARTS) (await import('@retrylens/sdk/node')).start()
    }`,
  }
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(project, path)), { recursive: true })
    writeFileSync(join(project, path), text)
  }
  for (const [from, to] of [
    ['sdk/package.json', '@retrylens/sdk/package.json'],
    ['sdk/dist', '@retrylens/sdk/dist'],
    ['node_modules/@opentelemetry/api', '@opentelemetry/api'],
  ]) {
    cpSync(join(CHECKOUT, from), join(project, 'node_modules', to), { recursive: true })
  }
  const offline = { NEXT_TELEMETRY_DISABLED: '1', NEXT_IGNORE_INCORRECT_LOCKFILE: '1', HOME: project }
  const built = await startNode([installed('next/dist/bin/next'), 'build'], { cwd: project, env: offline }).ended
  expect(built, built.stdout + built.stderr).toMatchObject({ code: 0 })

  const image = projectForTest({})
  rmSync(join(image, 'node_modules'), { recursive: true })
  cpSync(join(project, '.next/standalone'), image, { recursive: true, verbatimSymlinks: true })
  cpSync(join(CHECKOUT, 'sdk/dist/register.cjs'), join(image, 'retrylens.cjs'))
  const server = join(project.slice(ECOSYSTEM.length + 1), 'server.js')
  for (const way of [{ NODE_OPTIONS: '--require ./retrylens.cjs' }, { STARTS: '1' }]) {
    const { sink, env } = await startServers()
    const address = { HOSTNAME: '127.0.0.1', PORT: new URL(await closedEndpoint()).port }
    const url = `${await serve(image, [server], { ...env, ...offline, ...address, ...way })}/orders`
    // Next.js listens before it has run instrumentation.js, but answers only afterwards.
    await expect.poll(async () => (await fetch(url)).status, { timeout: 60_000 }).toBe(405)
    await expectOwnIds(sink, url)
  }
})
