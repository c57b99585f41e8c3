import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { CHECKOUT, PRELOAD, startNode } from '../../program.ts'
import { installed, LOOP, ONE_RECOVERED_CALL, shopWith, startServers } from './stage.ts'

const NODE_OPTIONS = `--require ${PRELOAD}`
const TYPED = `import { name } from './name'\n${LOOP}\nconst greeting: string = name; charge().then(() => console.log(greeting))`
const TS_NODE = { TS_NODE_TRANSPILE_ONLY: 'true', NODE_NO_WARNINGS: '1' }

test.each([
  ['ts-node', 'commonjs', [installed('ts-node/dist/bin.js')]],
  ['ts-node/register', 'commonjs', ['--require', 'ts-node/register']],
  ['ts-node/esm', 'module', ['--loader', 'ts-node/esm']],
  ['tsx', 'commonjs', [join(CHECKOUT, 'node_modules/tsx/dist/cli.mjs')]],
  ['tsx', 'module', [join(CHECKOUT, 'node_modules/tsx/dist/cli.mjs')]],
])('the documented form works under %s, in a %s project', async (_, type, runner) => {
  const { sink, env } = await startServers()
  const files = {
    'package.json': JSON.stringify({ name: 'shop', type }),
    'tsconfig.json': '{ "compilerOptions": { "module": "nodenext", "target": "es2022" } }',
    'name.ts': "export const name: string = 'ran'",
    'main.ts': type === 'module' ? TYPED.replace('./name', './name.js') : TYPED,
  }
  const cwd = shopWith(files, 'ts-node', 'typescript')
  const result = await startNode([...runner, 'main.ts'], { cwd, env: { ...env, ...TS_NODE, NODE_OPTIONS } }).ended
  expect(result).toMatchObject({ code: 0, stdout: 'ran\n', stderr: '' })
  expect(sink.figures({ service: 'shop' })).toMatchObject(ONE_RECOVERED_CALL)
})

test('settings that dotenv loads apply', async () => {
  const { sink, env } = await startServers()
  const files = {
    '.env': `RETRYLENS_ENDPOINT=${sink.endpoint}\nOTEL_SERVICE_NAME=from-dotenv`,
    'main.js': `require('dotenv').config({ quiet: true, override: true }); ${LOOP} charge()`,
  }
  const { sink: early } = await startServers()
  const cwd = shopWith(files, 'dotenv')
  await startNode(['main.js'], { cwd, env: { ...env, RETRYLENS_ENDPOINT: early.endpoint, NODE_OPTIONS } }).ended
  expect(sink.figures({ service: 'from-dotenv' })).toMatchObject(ONE_RECOVERED_CALL)
  expect(early.requests).toEqual([])
})

test('pm2 gives the right names, in cluster mode and in fork mode', async () => {
  const { sink, env } = await startServers()
  const apps = ['cluster', 'fork'].flatMap((mode) =>
    [`named-${mode}`, undefined].map((OTEL_SERVICE_NAME) => ({
      name: `${mode}-${OTEL_SERVICE_NAME}`,
      script: 'main.js',
      exec_mode: mode,
      node_args: NODE_OPTIONS,
      env: { ...env, OTEL_SERVICE_NAME, CALLED: `/${mode}/${OTEL_SERVICE_NAME ? 'named' : 'plain'}` },
    })),
  )
  const main = `${LOOP} charge(process.env.CALLED); setInterval(() => {}, 1000)`
  const cwd = shopWith({ 'apps.json': JSON.stringify({ apps }), 'main.js': main })
  const offline = { PM2_DISCRETE_MODE: 'true', PM2_DISABLE_VERSION_CHECK: 'true', PM2_NO_INTERACTION: 'true' }
  const { child, ended } = startNode([installed('pm2/bin/pm2-runtime'), 'start', 'apps.json'], {
    cwd,
    env: { ...offline, HOME: cwd, PM2_HOME: join(cwd, 'pm2') },
  })
  onTestFinished(async () => void (child.kill('SIGINT') && (await ended)))
  await expect.poll(() => sink.figures().recovered, { timeout: 120_000 }).toBe(4)
  expect(Object.fromEntries(sink.attempts().map(({ operation, service }) => [operation, service]))).toEqual({
    'GET /cluster/named': 'named-cluster',
    'GET /cluster/plain': 'shop',
    'GET /fork/named': 'named-fork',
    'GET /fork/plain': 'shop',
  })
})
