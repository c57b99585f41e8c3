import type { ClickHouseClient } from '@clickhouse/client'
import type { Sql } from '../sql.ts'

export type Settings = Record<string, string | number>

/** A query that rows pass through on their way in. */
export interface Through {
  /** The rows' columns, with their types. */
  structure: string
  select(rows: Sql): Sql
}

/** One connection, with its settings applied. */
export interface Connection {
  client: ClickHouseClient
  /** Must succeed between a failure and the next use. */
  reset(): Promise<void>
  /** Runs `INSERT INTO table (columns)` over Native blocks. */
  insertNative(target: string, blocks: Buffer[], through?: Through): Promise<void>
}

/** All that differs between the embedded engine and a server. */
export interface Engine {
  mode: 'embedded' | 'server'
  cluster: string | undefined
  connect(settings: Settings): Promise<Connection>
  /** Given a failure, true if its cause has been removed, so that the work is worth another try. */
  recover?(error: unknown): Promise<boolean>
  close(): Promise<void>
}
