import { countOf, formatElapsed } from '../model/numbers.ts'
import type { Store } from '../store/index.ts'
import { readRollupLag } from '../store/rollup/builder.ts'
import { REFUSAL_REASONS, type RefusalReason } from '../store/write/refusals.ts'
import type { EvaluatorHealth, Severity } from './schema.ts'

/** A reason why an outage could pass without an alert. */
export interface BlindSpot {
  kind: string
  severity: Severity
  title: string
  summary: string
}

const MAX_ROLLUP_LAG_SECONDS = 30
/** Spans count as being refused for this long after the last was. Exporters send more often than that. */
const REFUSING_MS = 20_000
/** Other refusals may be a stranger's probes, or one sender's mistake. */
const OUR_FAULT: readonly RefusalReason[] = ['storage', 'busy']

function notEvaluating(reason: string): BlindSpot {
  const summary = `No alert can fire or resolve, because ${reason}`
  return { kind: 'evaluation', severity: 'critical', title: 'Retrylens is not evaluating its rules', summary }
}

export const DATABASE_AWAY = notEvaluating('the database does not answer.')

/** What keeps the evaluating process from seeing, now. The errors' own texts stay in the log and on the status page. */
export async function readBlindSpots(store: Store, health: EvaluatorHealth, now: number): Promise<BlindSpot[]> {
  const [lag, refused] = await Promise.all([
    readRollupLag(store.reads).catch(() => 0),
    store.refusals.recent(store.reads, now),
  ])
  const spots: BlindSpot[] = []
  if (health.state === 'failing') spots.push(notEvaluating('each evaluation fails.'))
  if (health.state === 'stalled') spots.push(notEvaluating('an evaluation does not end.'))
  if (lag > MAX_ROLLUP_LAG_SECONDS) {
    const summary = `Stored attempts have not been counted for ${formatElapsed(lag * 1000)}, so no alert knows of them.`
    spots.push({ kind: 'rollups', severity: 'critical', title: 'The figures of Retrylens have stalled', summary })
  }
  for (const { reason, requests } of refused.filter(({ until }) => now - until < REFUSING_MS)) {
    spots.push({
      kind: `refused-${reason}`,
      severity: OUR_FAULT.includes(reason) ? 'critical' : 'warning',
      title: 'Retrylens is refusing spans',
      summary: `Spans in ${countOf(requests, 'request')} were refused, because ${REFUSAL_REASONS[reason]}. No alert knows of them.`,
    })
  }
  return spots
}
