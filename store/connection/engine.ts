import type { ClickHouseClient } from '@clickhouse/client'

export type Settings = Record<string, string | number>

/** One connection, with its settings applied. */
export interface Connection {
  client: ClickHouseClient
  /** Must succeed between a failure and the next use. */
  reset(): Promise<void>
  /** Runs `INSERT INTO table (columns)` over Native blocks. */
  insertNative(target: string, blocks: Buffer[]): Promise<void>
}

/** All that differs between the embedded engine and a server. */
export interface Engine {
  mode: 'embedded' | 'server'
  cluster: string | undefined
  connect(settings: Settings): Promise<Connection>
  close(): Promise<void>
}
