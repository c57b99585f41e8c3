import type { ClickHouseError } from '@clickhouse/client'
import { retry } from '@retrylens/sdk'
import { type Database, QueryLimitError, StoreSetupError, StoreUnavailableError } from '../database.ts'
import type { Sql } from '../sql.ts'
import type { Connection, Engine, Settings, Through } from './engine.ts'
import { QUERY_LIMITS } from './settings.ts'

const MAX_WAITING = 200
/** A query can meet several damaged parts, one after another. */
const MAX_RECOVERIES = 5

/** A few connections of its own, and a bounded queue for them. */
export class Lane implements Database {
  readonly #idle: Connection[]
  readonly #failed = new Set<Connection>()
  readonly #engine: Engine
  readonly #waiting: ((connection: Connection) => void)[] = []

  private constructor(connections: Connection[], engine: Engine) {
    this.#engine = engine
    this.#idle = connections
  }

  static async open(engine: Engine, settings: Settings, size: number): Promise<Lane> {
    const connections: Connection[] = []
    try {
      while (connections.length < size) connections.push(await engine.connect(settings))
    } catch (error) {
      throw error instanceof StoreSetupError ? error : explain(error)
    }
    return new Lane(connections, engine)
  }

  query<Row>(query: Sql): Promise<Row[]> {
    return this.#use(async ({ client }) => {
      const result = await client.query({ query: query.text, format: 'JSONEachRow' })
      return result.json<Row>()
    })
  }

  async command(statement: Sql): Promise<void> {
    await this.#use(({ client }) => client.command({ query: statement.text }))
  }

  async insert(table: string, rows: readonly object[]): Promise<void> {
    if (rows.length === 0) return
    // ClickHouse refuses the whole insert for one lone surrogate.
    const values = JSON.parse(JSON.stringify(rows), (_, value) =>
      typeof value === 'string' ? value.toWellFormed() : value,
    )
    await this.#use(({ client }) => client.insert({ table, values, format: 'JSONEachRow' }))
  }

  insertNative(target: string, blocks: Buffer[], through?: Through): Promise<void> {
    return this.#use((connection) => connection.insertNative(target, blocks, through))
  }

  selectNative(query: Sql): Promise<Buffer> {
    return this.#use(async ({ client }) => {
      const { stream } = await client.exec({ query: `${query.text} FORMAT Native` })
      return Buffer.concat(await stream.toArray())
    })
  }

  /** Every statement of ours can be repeated. */
  async #use<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    for (let recoveries = 0; ; recoveries++) {
      try {
        return await this.#useOnce(work)
      } catch (error) {
        if (recoveries === MAX_RECOVERIES || !(await this.#engine.recover?.(error))) throw error
      }
    }
  }

  async #useOnce<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    if (this.#waiting.length >= MAX_WAITING) throw new StoreUnavailableError('Too many queries are waiting.')
    const connection = this.#idle.pop() ?? (await new Promise<Connection>((take) => this.#waiting.push(take)))
    try {
      if (this.#failed.delete(connection)) await connection.reset()
      return await (this.#engine.cluster !== undefined ? inTurn(() => work(connection)) : work(connection))
    } catch (error) {
      this.#failed.add(connection)
      throw explain(error)
    } finally {
      const next = this.#waiting.shift()
      if (next) next(connection)
      else this.#idle.push(connection)
    }
  }
}

/** Replicas take one quorum insert at a time, and one that lacks the last of them refuses reads. Both soon pass. */
const PASSING = ['UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE', 'REPLICA_IS_NOT_IN_QUORUM']

/** Every statement of ours can be repeated, and each try picks its replicas afresh. */
async function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
  return retry(work, {
    operation: 'quorum',
    idempotent: true,
    maxAttempts: 10,
    baseDelayMs: 20,
    timeBudgetMs: 5000,
    quota: false,
    classify: (error) => (PASSING.includes(typeOf(error)) ? 'transient' : 'permanent'),
  })
}

/** chDB's adapter throws its own copy of the class, so `instanceof` cannot tell. */
const typeOf = (error: unknown): string => (error as ClickHouseError).type ?? ''

const LIMITS: Record<string, string> = {
  TIMEOUT_EXCEEDED: `it ran for more than ${QUERY_LIMITS.seconds} seconds`,
  TOO_SLOW: `it would run for more than ${QUERY_LIMITS.seconds} seconds`,
  MEMORY_LIMIT_EXCEEDED: 'it needed more memory than it may use',
  TOO_MANY_ROWS_OR_BYTES: `its answer has more than ${QUERY_LIMITS.rows} rows`,
}

function explain(error: unknown): Error {
  const limit = LIMITS[typeOf(error)]
  if (limit) return new QueryLimitError(`The query was stopped: ${limit}.`, { cause: error })
  const { message, code } = error as NodeJS.ErrnoException
  return new StoreUnavailableError((message || String(code)).slice(0, 500).trim(), { cause: error })
}
