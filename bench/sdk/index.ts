import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { compare, type Plan, type Program, QUICK_PLAN } from '../turns.ts'
import type { Subject } from './subject.ts'

interface Row {
  what: string
  ours: Subject
  baseline: Subject
  /** The most that ours may cost, as a share of the baseline. */
  target?: number
}

const ROWS: Row[] = [
  { what: 'a span each', ours: 'spans', baseline: 'cockatielSpans', target: 1 },
  { what: 'folded', ours: 'folded', baseline: 'cockatielSpans', target: 0.2 },
  { what: 'not started', ours: 'notStarted', baseline: 'cockatiel' },
  { what: 'observe, folded', ours: 'observed', baseline: 'cockatielSpans' },
  { what: 'beside an unsampled trace', ours: 'unsampled', baseline: 'cockatielUnsampled' },
]

const PLAN: Plan = { pairs: 5, warmUpMs: 1000, measureMs: 1000 }

/** Compiled as the package is, since tsx's own helpers would be timed too. */
async function compileSubject(): Promise<string> {
  const outfile = fileURLToPath(new URL('../../node_modules/.cache/bench-sdk.mjs', import.meta.url))
  const entryPoints = [fileURLToPath(new URL('subject.ts', import.meta.url))]
  await build({
    entryPoints,
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20',
  })
  return outfile
}

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const collector = createServer((request, response) => request.resume().on('end', () => response.end('{}')))
  await once(collector.listen(0, '127.0.0.1'), 'listening')
  const endpoint = `http://127.0.0.1:${(collector.address() as AddressInfo).port}`
  const script = await compileSubject()
  const program = (subject: Subject): Program => ({ script, words: [subject, endpoint], env: {} })

  const rows: Record<string, object> = {}
  try {
    for (const { what, ours, baseline, target } of ROWS) {
      const result = await compare(program(ours), program(baseline), quick ? QUICK_PLAN : PLAN)
      rows[what] = {
        'our CPU µs': Number(result.ours.toFixed(2)),
        'baseline CPU µs': Number(result.baseline.toFixed(2)),
        ratio: `${result.ratio.toFixed(2)} ± ${result.error.toFixed(2)}`,
        ...(target && { 'at most': target }),
      }
    }
  } finally {
    collector.close()
  }
  console.log(`A first-try success on Node ${process.versions.node}`)
  console.table(rows)
}
