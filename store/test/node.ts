import { type ChildProcess, spawn } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { packagePath } from '../package-root.ts'

export const PASSWORD = 'p@ss/w0rd-of-the-tests'

export interface NodeOptions {
  /** More of the server's configuration, as XML. */
  config?: string
  /** Settings for every user's profile. */
  profile?: Record<string, string | number>
}

const LISTEN = `SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
  SELECT sum(sleepEachRow(1)) FROM numbers(86400) SETTINGS max_block_size = 1, max_threads = 1`

export const xml = (values: Record<string, string | number>): string =>
  Object.entries(values)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('')

/** Below the ports that the system hands out, one of which another test could get before the program listens. */
const PORTS = { from: 11_000, to: 32_768 }

/** For programs that must be told their port, or each other's, before they start. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(PORTS.from, PORTS.to)
    const probe = createServer().listen(port, '127.0.0.1')
    try {
      await once(probe, 'listening')
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') continue
      throw error
    }
    await once(probe.close(), 'close')
    return port
  }
}

/** A real ClickHouse on loopback, with its own HTTP and TCP handlers, users and grants. It needs python3. */
export class ClickHouseNode {
  readonly httpPort: number
  readonly tcpPort: number
  readonly #folder: string
  #child: ChildProcess | undefined

  private constructor(folder: string, httpPort: number, tcpPort: number) {
    this.#folder = folder
    this.httpPort = httpPort
    this.tcpPort = tcpPort
  }

  static async create(folder: string): Promise<ClickHouseNode> {
    mkdirSync(folder, { recursive: true })
    return new ClickHouseNode(folder, await freePort(), await freePort())
  }

  get isUp(): boolean {
    return this.#child !== undefined
  }

  /** Starts it, or starts it again on the same data and ports. The grants are all that the user `tester` may do. */
  async start(grants: string[], options: NodeOptions): Promise<void> {
    const libraries = packagePath('node_modules/@chdb')
    const ownTcpPort = await freePort()
    const flags = {
      'config-file': this.#configure(grants, options),
      path: join(this.#folder, 'data'),
      listen_host: '127.0.0.1',
      http_port: this.httpPort,
      tcp_port: ownTcpPort,
      query: LISTEN,
    }
    const child = spawn(
      'python3',
      [
        join(import.meta.dirname, 'clickhouse-node.py'),
        join(libraries, readdirSync(libraries)[0] as string, 'libchdb.so'),
        ...[this.tcpPort, ownTcpPort].map(String),
        ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
      ],
      { cwd: this.#folder, env: { ...process.env, AWS_EC2_METADATA_DISABLED: 'true' } },
    )
    let errors = ''
    child.stderr.on('data', (text) => {
      errors += text
    })
    while (!(await this.query('SELECT 1').catch(() => ''))) {
      if (child.exitCode !== null || child.signalCode) throw new Error(`ClickHouse did not start: ${errors}`)
      await sleep(50)
    }
    this.#child = child
    child.once('exit', (code, signal) => {
      if (this.#child !== child) return
      this.#child = undefined
      console.error(`ClickHouse ended by itself (${signal ?? code}): ${errors}`)
    })
  }

  /** As a crash does. */
  async stop(): Promise<void> {
    const child = this.#child
    this.#child = undefined
    if (child?.kill('SIGKILL')) await once(child, 'exit')
  }

  /** As the administrator. The answer is tab-separated. */
  async query(statement: string): Promise<string> {
    const answer = await fetch(`http://127.0.0.1:${this.httpPort}`, { method: 'POST', body: statement })
    const text = await answer.text()
    if (!answer.ok) throw new Error(text)
    return text.trim()
  }

  #configure(grants: string[], { config = '', profile = {} }: NodeOptions): string {
    const [usersFile, configFile] = [join(this.#folder, 'users.xml'), join(this.#folder, 'config.xml')]
    const user = (password: string, name: string): string =>
      xml({ password, networks: xml({ ip: '127.0.0.1' }), profile: name })
    const granted = xml({ grants: grants.map((query) => xml({ query })).join('') })
    const users = {
      profiles: xml({ default: '', tester: xml({ max_threads: 2, ...profile }) }),
      users: xml({ default: user('', 'default'), tester: user(PASSWORD, 'tester') + granted }),
    }
    const settings = {
      users_config: usersFile,
      memory_worker_use_cgroup: 0,
      send_crash_reports: xml({ enabled: 0 }),
    }
    writeFileSync(usersFile, xml({ clickhouse: xml(users) }))
    writeFileSync(configFile, xml({ clickhouse: xml(settings) + config }))
    return configFile
  }
}
