import { comparisonOf, mean, measure, type Plan, type Program, QUICK_PLAN } from '../turns.ts'
import { REGISTER, type Upstream } from './upstream.ts'

const CLIENTS = ['fetch', 'node:http']
const PLAN: Plan = { pairs: 4, warmUpMs: 4500, measureMs: 1200 }
const INSTRUMENTATION = ['--import', './http-instrumentation.mjs']

export async function bareRequests(
  { url, childOptions, exports }: Upstream,
  quick: boolean,
  plan = PLAN,
): Promise<void> {
  const { OTEL_TRACES_SAMPLER: _, ...defaults } = childOptions.env
  const rows: Record<string, object> = {}
  for (const client of quick ? CLIENTS.slice(0, 1) : CLIENTS) {
    const program = (execArgv: string[], env = {}): Program => ({
      cwd: childOptions.cwd,
      env: { ...defaults, ...env },
      script: 'subject.mjs',
      words: [client, url, 'off'],
      execArgv,
    })
    const exporting = program(INSTRUMENTATION, { SPANS_URL: `${url}/v1/traces` })
    const programs = [program([]), program(REGISTER), exporting, program(INSTRUMENTATION)]
    Object.assign(exports, { ours: 0, theirs: 0 })
    const rounds = await measure(programs, quick ? QUICK_PLAN : plan)
    // A quick run may end before the first export is due.
    if (!quick && !(exports.ours && exports.theirs)) throw new Error('This is not a fair run: a side exported nothing.')
    const added = (round: number[], index: number): number => (round[index] ?? Number.NaN) - (round[0] ?? Number.NaN)
    const against = (index: number): string => {
      const pairs = rounds.map((round) => ({ ours: added(round, 1), baseline: added(round, index) }))
      const { baseline, ratio, error } = comparisonOf(pairs)
      return `${baseline.toFixed(1)} µs; ratio ${ratio.toFixed(2)} ± ${error.toFixed(2)}`
    }
    rows[client] = {
      'µs without us': Math.round(mean(rounds.map(([bare = Number.NaN]) => bare))),
      'register adds': `${mean(rounds.map((round) => added(round, 1))).toFixed(1)} µs`,
      'OpenTelemetry adds': against(2),
      'without its export': against(3),
    }
  }
  console.log(`CPU per healthy bare request, on Node ${process.versions.node}. Target: a ratio of at most 0.5.`)
  console.table(rows)
}
