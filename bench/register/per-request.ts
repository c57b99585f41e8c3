import { type Comparison, compare, type Plan, type Program, QUICK_PLAN } from '../turns.ts'
import { REGISTER, type Upstream } from './upstream.ts'

const CLIENTS = ['axios-retry', 'got', 'undici RetryAgent', 'aws-sdk', 'ky', 'p-retry']
const PLAN: Plan = { pairs: 8, warmUpMs: 4000, measureMs: 1500 }

const added = ({ ratio, error }: Comparison): string =>
  `${(100 * (ratio - 1)).toFixed(1)}% ± ${(100 * error).toFixed(1)}`

export async function perRequest({ url, childOptions }: Upstream, quick: boolean): Promise<void> {
  const plan = quick ? QUICK_PLAN : PLAN
  const rows: Record<string, object> = {}
  for (const client of quick ? CLIENTS.slice(0, 1) : CLIENTS) {
    const program = (execArgv: string[], asyncContext: 'on' | 'off'): Program => ({
      ...childOptions,
      script: 'subject.mjs',
      words: [client, url, asyncContext],
      execArgv,
    })
    const plain = await compare(program(REGISTER, 'off'), program([], 'off'), plan)
    const inContext = await compare(program(REGISTER, 'on'), program([], 'on'), plan)
    rows[client] = {
      'µs without us': Math.round(plain.baseline),
      'register adds': added(plain),
      'with async context on': added(inContext),
    }
  }
  console.log(`CPU per successful request, folded, on Node ${process.versions.node}.`)
  console.table(rows)
}
