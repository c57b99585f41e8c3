import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { startSink } from './sink.ts'

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url))
export const PRELOAD = '@retrylens/sdk/register'

export interface ProgramOptions {
  env?: Record<string, string>
  /** Where packages are resolved from. Default: this checkout, with its built SDK. */
  cwd?: string
  nodeArguments?: string[]
}

/** Starts Node with none of this machine's environment. It is killed when the test ends, at the latest. */
export function startNode(words: string[], { env, cwd = CHECKOUT }: ProgramOptions = {}) {
  const child = spawn(process.execPath, words, { cwd, env: { PATH: process.env.PATH, ...env } })
  onTestFinished(() => void child.kill('SIGKILL'))
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text
    })
  }
  const ended = once(child, 'close').then(([code, signal]) => ({ ...output, code, signal }))
  return { child, output, ended }
}

/** Runs `source` as an ES module in a process of its own, until it ends by itself. */
export function runProgram(source: string, options: ProgramOptions = {}) {
  return startNode([...(options.nodeArguments ?? []), '--input-type=module', '--eval', source], options).ended
}

/** A folder of these files, outside this checkout, where the built SDK and the packages at `links` are installed. */
export function projectForTest(files: Record<string, string>, links: Record<string, string> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'retrylens-project-')))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  const place = (path: string) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    return join(folder, path)
  }
  for (const [path, text] of Object.entries(files)) writeFileSync(place(path), text)
  for (const [name, path] of Object.entries({ '@retrylens/sdk': join(CHECKOUT, 'sdk'), ...links })) {
    symlinkSync(path, place(join('node_modules', name)))
  }
  return folder
}

/** A sink that lives until the test ends. */
export async function sinkForTest(port?: number) {
  const sink = await startSink(port)
  onTestFinished(sink.close)
  return sink
}

/** The address of a loopback server that lives until the test ends. */
export async function serveForTest(listener: RequestListener) {
  const server = createServer(listener)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

/** A loopback address where nothing listens any more. */
export async function closedEndpoint() {
  const sink = await startSink()
  await sink.close()
  return sink.endpoint
}
