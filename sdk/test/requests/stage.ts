import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import type { Certificate } from '../certificate.ts'
import { figuresOf, startSink } from '../sink.ts'
import { startServer } from './server.ts'

const REGISTER = new URL('../../dist/register.js', import.meta.url).href

export interface Scene {
  /** An export of the program's module. */
  name: string
  /** How often it is called, and whether all at once. */
  times?: number
  together?: boolean
  input?: unknown
}

export const ONE_AT_A_TIME = { times: 3, together: false }
export const FIFTY_AT_ONCE = { times: 50, together: true }

/** The figures of calls that each fail twice and then succeed. */
export const recovering = (calls: number) => ({
  attempts: 3 * calls,
  calls,
  retries: 2 * calls,
  recovered: calls,
  failed: 0,
})

/** Runs Node under `register`, with none of this machine's environment: no proxy, credential or metadata service. */
export async function runRecorded(node: string, args: string[], variables: Record<string, string> = {}, cwd?: string) {
  const sink = await startSink()
  const env = {
    RETRYLENS_ENDPOINT: sink.endpoint,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    METADATA_SERVER_DETECTION: 'none',
    ...variables,
  }
  try {
    const output = await promisify(execFile)(node, ['--import', REGISTER, ...args], { env, cwd, timeout: 170_000 })
    return { ...output, sink }
  } finally {
    await sink.close()
  }
}

/** Plays scenes in one process, each against a server of its own. Returns what was logged and recorded for each. */
export async function play(
  node: string,
  program: URL | string,
  scenes: Scene[],
  variables?: Record<string, string>,
  certificate?: Certificate,
) {
  const servers = await Promise.all(scenes.map(({ name }) => startServer(name.includes('HTTP/2'), certificate)))
  const other = await startServer()
  const script = scenes.map((scene, index) => ({ ...scene, url: servers[index].url }))
  const player = fileURLToPath(new URL('play.mjs', import.meta.url))
  try {
    const { sink, stdout, stderr } = await runRecorded(
      node,
      [player, String(program), JSON.stringify(script), other.url],
      variables,
    )
    const errors: (string | null)[] = JSON.parse(stdout.trim().split('\n').at(-1) ?? '')
    const results = servers.map(({ host, log }, index) => {
      const attempts = sink.attempts({ dependency: host })
      return { host, log, attempts, figures: figuresOf(attempts), error: errors[index] }
    })
    return { results, other, sink, warnings: stderr.split('\n').filter((line) => line.includes('Retrylens')) }
  } finally {
    for (const server of [...servers, other]) server.close()
  }
}

export type Played = Awaited<ReturnType<typeof play>>
