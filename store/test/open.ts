import { randomBytes } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { OperationSeries } from '../../model/series.ts'
import { openServer } from '../connection/server.ts'
import { openStore, type Store, type StoreOptions } from '../index.ts'
import { advanceShortcuts } from '../rollup/shortcuts.ts'
import { type Attempt, BLANK_ATTEMPT } from '../write/attempt.ts'
import { AttemptBatch, type Block } from '../write/batch.ts'
import { startTestServer } from './server.ts'

interface TestDatabase {
  url: string
  cluster?: string | undefined
  close(): Promise<void>
}

export const scratchDir = (): string => mkdtempSync(join(tmpdir(), 'retrylens-test-'))

/**
 * RETRYLENS_TEST_CLICKHOUSE says what the tests run on: the embedded engine when unset, a server of their own when
 * "server", two shards when "cluster", or a new database on the server at that URL.
 */
export async function testDatabase(dataDir: string): Promise<TestDatabase | undefined> {
  const choice = process.env.RETRYLENS_TEST_CLICKHOUSE
  if (!choice) return undefined
  // For the tests' own statements.
  const grants = ['GRANT TRUNCATE, OPTIMIZE ON retrylens.*']
  if (choice === 'server') return startTestServer(dataDir, { grants })
  if (choice === 'cluster') return startTestServer(dataDir, { grants, shards: [1, 1] })
  const name = `retrylens_test_${randomBytes(6).toString('hex')}`
  const url = new URL(`/${name}`, choice).href
  return {
    url,
    async close() {
      const engine = await openServer({ clickhouseUrl: url })
      await (await engine.connect({})).client.command({ query: `DROP DATABASE ${name}` })
      await engine.close()
    },
  }
}

/** A real, empty store, which `close` removes. A process can hold one at a time. */
export async function openTestStore(options: Partial<StoreOptions> = {}): Promise<Store> {
  const dataDir = scratchDir()
  const database = await testDatabase(dataDir)
  const store = await openStore({ dataDir, clickhouseUrl: database?.url, cluster: database?.cluster, ...options })
  return {
    ...store,
    async close() {
      await store.close()
      await database?.close()
      rmSync(dataDir, { recursive: true, force: true })
    },
  }
}

/** Any of an attempt's fields, with the series' names given flat and the start as `time` in epoch ms. */
export type PartialAttempt = Partial<Attempt & OperationSeries & { time: number }>

export function makeAttempt(partial: PartialAttempt = {}): Attempt {
  const { environment = '', service = 'shop', dependency = 'payments', operation = 'charge', time, ...rest } = partial
  const spanId = partial.spanId ?? randomBytes(8).toString('hex')
  const traceId = partial.traceId ?? randomBytes(16).toString('hex')
  const outcome = partial.outcome ?? 'success'
  return {
    ...BLANK_ATTEMPT,
    startUs: Math.round((time ?? Date.now()) * 1000),
    traceId,
    spanId,
    durationUs: 10_000,
    series: { environment, service, dependency, operation },
    sequenceId: spanId,
    correlationId: traceId,
    outcome,
    stopReason: outcome === 'gave_up' ? 'max_attempts' : '',
    errorClass: outcome === 'success' ? '' : 'transient',
    ...rest,
  }
}

export function blockOf(attempts: readonly PartialAttempt[]): Block {
  return new AttemptBatch().add(attempts.map(makeAttempt)).toBlock()
}

export async function rollUp(store: Store): Promise<void> {
  await store.intake.flush()
  await store.rollups.catchUp()
  while (!(await advanceShortcuts(store.upkeep)));
}

/** Writes attempts and brings the rollups up to date. */
export async function record(store: Store, attempts: readonly PartialAttempt[]): Promise<void> {
  await store.writer.write([blockOf(attempts)])
  await rollUp(store)
}
