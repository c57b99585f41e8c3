import { readFile } from 'node:fs/promises'
import { Readable } from 'node:stream'
import { type ClickHouseClient, createClient } from '@clickhouse/client'
import { StoreSetupError } from '../database.ts'
import { raw, sql } from '../sql.ts'
import type { Connection, Engine, Settings } from './engine.ts'
import { CLUSTER_SETTINGS, FEW_STREAMS, REQUEST_TIMEOUT_MS, SERVER_SETTINGS } from './settings.ts'

export interface ServerOptions {
  /** `https://user:password@host:8443/database` */
  clickhouseUrl: string
  /** Replaces the URL's, and needs no percent-encoding. */
  clickhousePassword?: string | undefined
  cluster?: string | undefined
  /** A PEM file, for a server whose certificate the system does not trust. */
  clickhouseCaFile?: string | undefined
  /** Refuse to create the database. */
  mustExist?: boolean
}

type Found = { version: string; found: number }

const OLDEST_VERSION = '26.3'
const PLAIN_NAME = /^[A-Za-z_][\w-]*$/

export async function openServer(options: ServerOptions): Promise<Engine> {
  const { cluster, clickhouseCaFile: caFile } = options
  const { origin, username, password, database } = parseUrl(options.clickhouseUrl)
  if (cluster !== undefined && !PLAIN_NAME.test(cluster)) {
    throw new StoreSetupError('--cluster must be a name of letters, digits, "_" and "-".')
  }
  const tls = caFile === undefined ? {} : { tls: { ca_cert: await readCertificate(caFile) } }
  const clients: ClickHouseClient[] = []

  function openClient(settings: Settings, inDatabase: string): ClickHouseClient {
    const client = createClient({
      url: origin,
      username,
      password: options.clickhousePassword ?? password,
      database: inDatabase,
      application: 'retrylens',
      request_timeout: REQUEST_TIMEOUT_MS,
      clickhouse_settings: settings,
      log: { level: 127 },
      ...tls,
    })
    clients.push(client)
    return client
  }

  const pinned = { ...SERVER_SETTINGS, ...(cluster && CLUSTER_SETTINGS) }

  async function look(settings: Settings): Promise<Found> {
    const answer = await openClient(settings, 'system').query({
      query: sql`SELECT version() AS version, count() > 0 AS found FROM system.databases WHERE name = ${database}`.text,
      format: 'JSONEachRow',
    })
    return (await answer.json<Found>())[0] as Found
  }

  // Looks first, so that a user who may not create databases can use one made for it.
  async function prepare(): Promise<void> {
    // An old server refuses our settings before it tells its version.
    const { version, found } = await look(pinned).catch(() => look({}))
    checkVersion(version)
    if (isAtLeast(version, '26.5')) Object.assign(pinned, FEW_STREAMS)
    if (found) return
    if (options.mustExist) throw new StoreSetupError(`The server has no database named ${database}.`)
    const client = openClient(pinned, 'system')
    const onCluster = cluster === undefined ? sql`` : sql` ON CLUSTER ${cluster}`
    await client.command({ query: sql`CREATE DATABASE IF NOT EXISTS ${raw(`\`${database}\``)}${onCluster}`.text })
  }

  let prepared: Promise<void> | undefined
  async function connect(settings: Settings): Promise<Connection> {
    prepared ??= prepare()
    await prepared
    const client = openClient({ ...pinned, ...settings }, database)
    return {
      client,
      reset: async () => {},
      async insertNative(target, blocks, through) {
        const select = through?.select(sql`input(${through.structure})`).text ?? ''
        const values = Readable.from(blocks, { objectMode: false })
        const { stream } = await client.exec({ query: `INSERT INTO ${target} ${select} FORMAT Native`, values })
        await stream.toArray()
      },
    }
  }

  async function close(): Promise<void> {
    await Promise.all(clients.map((client) => client.close()))
  }

  return { mode: 'server', cluster, connect, close }
}

const isAtLeast = (version: string, least: string): boolean =>
  version.localeCompare(least, 'en', { numeric: true }) >= 0

export function checkVersion(version: string): void {
  if (isAtLeast(version, OLDEST_VERSION)) return
  throw new StoreSetupError(`This ClickHouse is version ${version}, and Retrylens needs ${OLDEST_VERSION} or later.`)
}

/** No message repeats the URL, which may hold a password. */
function parseUrl(text: string): { origin: string; username: string; password: string; database: string } {
  const refusal = new StoreSetupError(
    '--clickhouse-url must look like https://user:password@host:8443/database, with special characters in the password percent-encoded.',
  )
  const url = URL.parse(text)
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash) throw refusal
  const database = url.pathname.replace(/^\/|\/$/g, '') || 'retrylens'
  if (!PLAIN_NAME.test(database)) throw refusal
  try {
    const username = decodeURIComponent(url.username) || 'default'
    return { origin: url.origin, username, password: decodeURIComponent(url.password), database }
  } catch {
    throw refusal
  }
}

async function readCertificate(file: string): Promise<Buffer> {
  return readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw new StoreSetupError(`The certificate file ${file} cannot be read (${error.code}).`)
  })
}
