import { closeSync, openSync } from 'node:fs'
import { constants, mkdir, readFile, rm, stat, truncate, writeFile } from 'node:fs/promises'
import { devNull } from 'node:os'
import { join as joinPath, resolve } from 'node:path'
import { isatty } from 'node:tty'
import { createClient } from '@clickhouse/client'
import { StoreSetupError } from '../database.ts'
import { join, raw, sql } from '../sql.ts'
import type { Connection, Engine, Settings } from './engine.ts'
import { FEW_STREAMS } from './settings.ts'

const MIB = 1024 * 1024
const DEFAULT_ENGINE_MEMORY = 1024 * MIB
const OWN_SETTINGS: Settings = {
  ...FEW_STREAMS,
  // By default a query gets one thread for each free GiB, so under our limit it would never get two.
  max_threads_min_free_memory_per_thread: 320 * MIB,
  // Handing each read to another thread is slow when the cores are busy.
  local_filesystem_read_method: 'pread',
}

export async function openEmbedded(dataDir: string, memoryBytes = DEFAULT_ENGINE_MEMORY): Promise<Engine> {
  const root = resolve(dataDir)
  const path = joinPath(root, 'clickhouse')
  const staging = joinPath(root, 'staging')
  const configFile = joinPath(root, 'engine.xml')
  try {
    await mkdir(path, { recursive: true, mode: 0o700 })
    await writeFile(configFile, engineConfig(memoryBytes))
  } catch (error) {
    const code = (error as NodeJS.ErrnoException).code
    throw new StoreSetupError(`The data directory ${root} cannot be written (${code}); choose another with --data-dir.`)
  }

  const [{ Session, drainPending }, { createChdbConnection }] = await loadChdb()
  const inUse = 'another Retrylens is using it; stop that one, or choose another with --data-dir.'
  if (await isLocked(path)) throw new StoreSetupError(`The data directory ${root} cannot be opened because ${inUse}`)
  detachInput()
  // The first session starts the engine with our configuration; later connections join it.
  let first: InstanceType<typeof Session>
  try {
    first = new Session(path, { connectionArgs: [`--config-file=${configFile}`] })
  } catch (cause) {
    throw new StoreSetupError(`The data directory ${root} cannot be opened, most likely because ${inUse}`, { cause })
  }
  await first.queryAsync('CREATE DATABASE IF NOT EXISTS retrylens')
  await rm(staging, { recursive: true, force: true })
  await mkdir(staging)

  const connections: Connection[] = []
  let opened = 0

  async function connect(settings: Settings): Promise<Connection> {
    const client = createClient({ connection: createChdbConnection({ path }) as never, log: { level: 127 } })
    const assignments = Object.entries({ ...OWN_SETTINGS, ...settings }).map(
      ([name, value]) => sql`${raw(name)} = ${value}`,
    )
    await client.command({ query: `USE retrylens; SET ${join(assignments).text}` })
    const number = opened++
    const connection: Connection = {
      client,
      // Rows that a failed query had already produced would come back as the start of the next answer.
      async reset() {
        await client.command({ query: 'SELECT 1' })
      },
      // The adapter reads request bodies as text, so binary goes through a file.
      async insertNative(target, blocks, through) {
        const file = joinPath(staging, `${number}-${target.split(' ')[0]}.native`)
        try {
          await overwrite(file, blocks)
          const rows = through
            ? through.select(sql`file(${escapeGlob(file)}, Native, ${through.structure})`)
            : sql`FROM INFILE ${escapeGlob(file)} FORMAT Native`
          await client.command({ query: sql`INSERT INTO ${raw(target)} ${rows}`.text })
        } catch (error) {
          // It would hold the last of a full disk.
          await rm(file, { force: true })
          throw error
        }
      },
    }
    connections.push(connection)
    restoreFatalSignals()
    return connection
  }

  async function close(): Promise<void> {
    await drainPending()
    for (const { client } of connections) await client.close()
    first.close()
    await rm(staging, { recursive: true, force: true })
  }

  return { mode: 'embedded', cluster: undefined, connect, close }
}

/** The engine would add whatever waits on standard input to our next insert, as when a piped script starts us. */
function detachInput(): void {
  if (isatty(0)) return
  closeSync(0)
  // A file gets the lowest free descriptor.
  openSync(devNull, 'r')
}

/**
 * The engine takes over the signals of fatal errors, V8's running out of memory among them, and then sleeps for five
 * minutes with the data's lock held. Once a signal's last listener is removed, it ends the process again.
 */
function restoreFatalSignals(): void {
  const ignore = (): void => {}
  for (const signal of ['SIGABRT', 'SIGSEGV', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGTRAP', 'SIGSYS', 'SIGQUIT'] as const) {
    process.on(signal, ignore).off(signal, ignore)
  }
}

/** In place, which spares the kernel finding new pages for each insert. */
async function overwrite(file: string, blocks: Buffer[]): Promise<void> {
  await writeFile(file, blocks, { flag: constants.O_WRONLY | constants.O_CREAT, mode: 0o600 })
  await truncate(
    file,
    blocks.reduce((size, block) => size + block.length, 0),
  )
}

/** Asks Linux whether the engine's lock is held, since trying it makes the engine print an exception of its own. */
async function isLocked(path: string): Promise<boolean> {
  try {
    const file = joinPath(path, 'status')
    const holder = /^PID: (\d+)/.exec(await readFile(file, 'utf8'))?.[1]
    return new RegExp(` ${holder} \\S+:${(await stat(file)).ino} `).test(await readFile('/proc/locks', 'utf8'))
  } catch {
    return false
  }
}

/** INFILE takes a pattern, in which `?` is the only way to match a pattern's own characters. */
function escapeGlob(path: string): string {
  return path.replace(/[*{}]/g, '?')
}

async function loadChdb(): Promise<[typeof import('chdb'), typeof import('chdb/connection')]> {
  try {
    const modules = await Promise.all([import('chdb'), import('chdb/connection')])
    modules[0].version()
    return modules
  } catch (cause) {
    throw new StoreSetupError(
      `The embedded ClickHouse (chdb) is not installed or has no build for this system (${process.platform}-${process.arch}; it needs macOS, or Linux with glibc), but Retrylens still works with a ClickHouse server: pass --clickhouse-url.`,
      { cause },
    )
  }
}

const elements = (settings: Settings): string[] =>
  Object.entries(settings).map(([name, value]) => `<${name}>${value}</${name}>`)

function engineConfig(memoryBytes: number): string {
  const settings: Settings = {
    timezone: 'UTC',
    max_server_memory_usage: memoryBytes,
    // Otherwise the limit counts every process in our cgroup, such as a desktop session's, and all queries fail.
    memory_worker_use_cgroup: 0,
    // Freed pages count against the limit too. They are kept for reuse until half of it is taken, then given back.
    memory_worker_purge_dirty_pages_threshold_ratio: 0,
    memory_worker_purge_total_memory_threshold_ratio: 0.5,
    // Guessing at growth to come fails queries that would have fitted.
    memory_worker_rss_speculative_reserve_ratio: 0,
    merges_mutations_memory_usage_soft_limit: Math.floor(memoryBytes / 4),
    mark_cache_size: 32 * MIB,
    primary_index_cache_size: 32 * MIB,
    query_condition_cache_size: 0,
    // Column statistics serve joins, which we have none of, and cost every merge. Marks serve look-ups.
    // However many parts are damaged, the engine sets them aside and starts. We report them.
    merge_tree: elements({
      auto_statistics_types: '',
      prewarm_mark_cache: 1,
      max_suspicious_broken_parts: 1_000_000,
      max_suspicious_broken_parts_bytes: 2 ** 50,
    }).join(''),
  }
  const lines = elements(settings).map((element) => `  ${element}\n`)
  return `<!-- Rewritten at each start. -->\n<clickhouse>\n${lines.join('')}</clickhouse>\n`
}
