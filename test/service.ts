import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { type Service, type ServiceOptions, startService } from '../server/service.ts'
import { packagePath } from '../store/package-root.ts'
import type { RollupBuilder } from '../store/rollup/builder.ts'
import { rollUp, scratchDir, testDatabase } from '../store/test/open.ts'
import { otlpRequest, type SpanSpec } from './spans.ts'

export interface Client {
  url: string
  /** The JSON of a 200; anything else throws. */
  // biome-ignore lint/suspicious/noExplicitAny: tests read answers freely
  get(path: string): Promise<any>
  /** Posts the spans as OTLP/JSON. */
  send(spans: readonly SpanSpec[]): Promise<Response>
}

export function clientOf(url: string, tokens: Pick<ServiceOptions, 'apiToken' | 'ingestToken'> = {}): Client {
  const bearer = (token: string | undefined): Record<string, string> =>
    token ? { authorization: `Bearer ${token}` } : {}
  return {
    url,
    async get(path) {
      const response = await fetch(url + path, { headers: bearer(tokens.apiToken) })
      if (response.status !== 200) throw new Error(`GET ${path}: ${response.status} ${await response.text()}`)
      return response.json()
    },
    send: (spans) =>
      fetch(`${url}/v1/traces`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...bearer(tokens.ingestToken) },
        body: JSON.stringify(otlpRequest(spans)),
      }),
  }
}

export type TestService = Service &
  Client & {
    /** Brings the rollups up to date now. */
    settle(): Promise<void>
  }

/** Otherwise a round of the service's own upkeep could still be writing after a test has caught up. */
function oneRoundAtATime(rollups: RollupBuilder): void {
  const round = rollups.round.bind(rollups)
  let last: Promise<unknown> = Promise.resolve()
  rollups.round = (...args) => {
    const next = last.then(() => round(...args))
    last = next.catch(() => {})
    return next
  }
}

/** The whole service in this process. A given `dataDir` is kept at `stop`; a scratch one is removed. */
export async function startTestService(options: Partial<ServiceOptions> = {}): Promise<TestService> {
  const dataDir = options.dataDir ?? scratchDir()
  const database = options.dataDir || options.clickhouseUrl ? undefined : await testDatabase(dataDir)
  const service = await startService({
    port: 0,
    logLevel: 'error',
    dataDir,
    clickhouseUrl: database?.url,
    cluster: database?.cluster,
    ...options,
  })
  oneRoundAtATime(service.store.rollups)
  return {
    ...service,
    ...clientOf(service.url, options),
    settle: () => rollUp(service.store),
    async stop() {
      await service.stop()
      await database?.close()
      if (!options.dataDir) rmSync(dataDir, { recursive: true, force: true })
    },
  }
}

export interface Spawned {
  child: ChildProcess
  /** All that it has printed, on both streams. */
  output(): string
  /** Its exit code, or null after a signal. */
  exited: Promise<number | null>
}

/** Runs the built command, as a user does. `npm test` builds it first. `launcher` is a command to run it through. */
export function spawnRetrylens(args: string[], env: NodeJS.ProcessEnv = {}, launcher: string[] = []): Spawned {
  const [program, ...rest] = [...launcher, process.execPath, packagePath('dist/bin.cjs'), ...args]
  const child = spawn(program as string, rest, { env: { ...process.env, ...env } })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text
    })
  }
  return { child, output: () => output, exited: once(child, 'close').then(([code]) => code) }
}

export type SpawnedService = Spawned & Client & { kill(signal?: NodeJS.Signals): Promise<number | null> }

/** `retrylens serve` with these arguments, on a free port unless they name one. Pass --data-dir. */
export async function spawnService(
  args: string[],
  env: NodeJS.ProcessEnv = {},
  launcher: string[] = [],
): Promise<SpawnedService> {
  const spawned = spawnRetrylens(['serve', '--port', '0', ...args], env, launcher)
  const url = await new Promise<string>((resolve, reject) => {
    spawned.child.stdout?.on('data', () => {
      const found = /listening on (\S+)\n/.exec(spawned.output())?.[1]
      if (found) resolve(found)
    })
    void spawned.exited.then(() => reject(new Error(`The service ended: ${spawned.output()}`)))
  })
  return {
    ...spawned,
    ...clientOf(url, { apiToken: env.RETRYLENS_API_TOKEN, ingestToken: env.RETRYLENS_INGEST_TOKEN }),
    kill(signal = 'SIGTERM') {
      spawned.child.kill(signal)
      return spawned.exited
    },
  }
}
