import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { packagePath } from '../../store/package-root.ts'
import { scratchDir } from '../../store/test/open.ts'
import { startTestServer } from '../../store/test/server.ts'
import { clientOf } from '../service.ts'
import { call } from '../spans.ts'

const scratch = scratchDir()
afterAll(() => rmSync(scratch, { recursive: true }))

const npm = (cwd: string, ...args: string[]) => execFileSync('npm', args, { cwd, encoding: 'utf8' })
const packed = () =>
  join(scratch, npm(packagePath(''), 'pack', '--silent', '--pack-destination', scratch).trim().split('\n').at(-1))

function install(name: string, ...args: string[]): string {
  const project = join(scratch, name)
  mkdirSync(project)
  writeFileSync(join(project, 'package.json'), '{ "private": true }')
  npm(project, 'install', ...args)
  return project
}

function retrylens(project: string, ...args: string[]) {
  const child = spawn(join(project, 'node_modules/.bin/retrylens'), [...args, '--port', '0'], { cwd: project })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text))
  const exited = once(child, 'close').then(([code]) => code)
  onTestFinished(() => void child.kill())
  const printed = (pattern: RegExp) => vi.waitUntil(() => pattern.exec(output)?.[0], { timeout: 180_000 })
  const client = async () => clientOf(await printed(/http:\/\/127\.0\.0\.1:\d+/))
  return { printed, client, exited, stop: () => child.kill() && exited }
}

async function expectServing(project: string, ...args: string[]) {
  const serve = retrylens(project, 'serve', ...args)
  const { url, get, send } = await serve.client()
  await send(call(2))
  await expect.poll(async () => (await get('/api/v1/rates')).rows[0].retries, { timeout: 30_000 }).toBe(2)
  const script = /src="(\/assets\/[^"]+)"/.exec(await (await fetch(url)).text())?.[1]
  expect((await fetch(url + script)).headers.get('content-type')).toContain('javascript')
  expect(await serve.stop()).toBe(0)
}

describe.each([
  ['tarball', packed],
  ['git', () => `git+file://${packagePath('')}`],
])('installed from a %s', (name, source) => {
  let project: string
  beforeAll(() => {
    project = install(name, source())
  })

  test('serve counts spans and has its dashboard', () => expectServing(project))

  test('demo runs until an alert fires', async () => {
    const demo = retrylens(project, 'demo')
    const { get } = await demo.client()
    const firing = async () => (await get('/api/v1/alerts')).alerts.some(({ state }) => state === 'firing')
    await expect.poll(firing, { timeout: 90_000, interval: 500 }).toBe(true)
    expect(await demo.stop()).toBe(0)
  })
})

test('without chdb, the message points to server mode, which works', async () => {
  const project = install('no-engine', packed(), '--omit=optional')
  const refused = retrylens(project, 'serve')
  expect(await refused.exited).toBe(1)
  await refused.printed(/chdb.*--clickhouse-url/)

  const server = await startTestServer(join(scratch, 'server'))
  onTestFinished(server.close)
  await expectServing(project, '--clickhouse-url', server.url)
})
