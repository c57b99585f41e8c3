import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import { type TestContext, test } from 'vitest'
import { REGISTER, startStage } from './run.ts'

/** These differ from run to run by themselves. */
const VOLATILE = /^(host|authorization|x-amz-date|amz-sdk-invocation-id|idempotency-key)$/

async function witness(context: TestContext, variables: Record<string, string>, preloads: string[]) {
  const { node, sink, upstream } = await startStage(context)
  const { code, stdout, stderr } = await node([...preloads, 'witness.mjs'], variables).catch((error) => error)
  const [report, exit] = stdout.replaceAll(upstream.host, 'upstream').split('\n')
  const requests = upstream.log
    .map(({ headers, ...request }) => ({
      ...request,
      headers: Object.entries(headers).map(([name, value]) => (VOLATILE.test(name) ? name : `${name}: ${value}`)),
    }))
    .sort((a, b) => a.call.localeCompare(b.call))
  const warned = stderr.includes('Retrylens')
  return { sink, seen: { ...JSON.parse(report), exit, code, warned, requests } }
}

/** Runs witness.mjs with and without `register`, for each client in a file like clients.cjs. */
export function testWithAndWithout(clients: URL, variables = async (_context: TestContext) => ({})) {
  test.concurrent.for(Object.keys(createRequire(clients)(fileURLToPath(clients))).reverse())(
    '%s has the same results, errors, frames, timers, requests and exit code under register',
    async (client, context) => {
      const run = async (preloads: string[]) =>
        witness(context, { CLIENTS: clients.href, CLIENT: client, ...(await variables(context)) }, preloads)
      const [watched, plain] = await Promise.all([run(REGISTER), run([])])
      context.expect(plain.seen).toMatchObject({ code: 1, exit: 'exit 1' })
      context.expect(watched.seen).toEqual(plain.seen)
      context.expect(watched.sink.figures().recovered).toBe(2)
    },
  )
}
