import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { type TestContext, test } from 'vitest'
import { type Received, startSink } from '../sink.ts'
import { startUpstream } from './upstream.ts'

export const FIXTURES = fileURLToPath(new URL('.', import.meta.url))
export const REGISTER = ['--import', new URL('../../dist/register.js', import.meta.url).href]

/** A sink and an upstream for one test, and ways to run programs against them. The SDK must have been built. */
export async function startStage({ onTestFinished }: TestContext) {
  const [sink, upstream] = await Promise.all([startSink(), startUpstream()])
  onTestFinished(async () => {
    upstream.close()
    await sink.close()
  })

  /** Runs Node with none of this machine's environment, so that no proxy, credential or metadata service is used. */
  const node = (args: string[], variables: Record<string, string> = {}, cwd = FIXTURES) => {
    const env = {
      RETRYLENS_ENDPOINT: sink.endpoint,
      UPSTREAM: upstream.url,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
      METADATA_SERVER_DETECTION: 'none',
      OTEL_NODE_RESOURCE_DETECTORS: 'env',
      ...variables,
    }
    return new Promise<{ stdout: string; warnings: string[] }>((resolve, reject) => {
      const child = execFile(process.execPath, args, { env, cwd }, (error, stdout, stderr) => {
        if (error) reject(Object.assign(error, { stdout, stderr }))
        else resolve({ stdout, warnings: stderr.split('\n').filter((line) => line.includes('Retrylens')) })
      })
      onTestFinished(() => void child.kill())
    })
  }

  /** Runs an ES module under `register`. It has `url` for the upstream, and `client(name)` for one of clients.cjs. */
  const program = (source: string, variables?: Record<string, string>, cwd?: string) => {
    const preamble = `
      import clients from '${new URL('clients.cjs', import.meta.url)}'
      const url = process.env.UPSTREAM
      const client = (name) => clients[name]({ load: (name) => import(name), url })
      const ignore = () => {}
    `
    return node([...REGISTER, '--input-type=module', '--eval', preamble + source], variables, cwd)
  }

  return { sink, upstream, node, program }
}

export const retried = (fields: Partial<Received> = {}) => ({ outcome: 'retry', ...fields })
export const gaveUp = (stopReason: string, fields: Partial<Received> = {}) => ({
  outcome: 'gave_up',
  stopReason,
  ...fields,
})
export const success = (fields: Partial<Received> = {}) => ({ outcome: 'success', ...fields })

/** A program, and the attempts that it must be seen to make. */
export type Cases = Record<string, [source: string, attempts: object[]]>

export function testCases(cases: Cases, cwd?: string) {
  test.concurrent.for(Object.keys(cases))('%s', async (name, context) => {
    const [source, attempts] = cases[name]
    const { sink, program } = await startStage(context)
    const { warnings } = await program(source, {}, cwd)
    context.expect(warnings).toEqual([])
    context.expect(sink.attempts()).toMatchObject(attempts)
  })
}
