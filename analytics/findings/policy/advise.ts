import { countOf } from '../../../model/numbers.ts'
import type { Range } from '../../../model/range.ts'
import type { SeriesFilter } from '../../../model/series.ts'
import type { Store } from '../../../store/index.ts'
import type { FiguresRow } from '../../../store/read/figures.ts'
import { adviseLimit } from '../advice/advise.ts'
import type { PolicyResponse, WhatIf } from '../schema.ts'
import { chooseWindows } from '../windows.ts'
import { type RecordedCall, readHistory } from './calls.ts'
import { replay, type Setting, type Totals, whatIf } from './what-if.ts'

const CAVEAT =
  'History cannot show what more attempts or a longer budget would have done, nor how less load would have eased the dependency.'
const BUDGETS_MS = [100, 250, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 300_000]
/** Rows of other series are passed over cheaply, so more of the range can be read. */
const ONE_SERIES_ROWS = 1_000_000
const MIN_RETRIES = 30
/** A lower limit is advised when it saves a tenth of the retries, and loses one call at most for each 30 saved. */
const WORTHWHILE_SHARE = 0.1
const RETRIES_PER_LOST_CALL = 30

export async function advisePolicy(
  store: Store,
  range: Range,
  filter: SeriesFilter,
  asked: Setting,
): Promise<Omit<PolicyResponse, 'from' | 'to'>> {
  const isOneSeries = filter.service !== undefined && filter.dependency !== undefined
  const { windows, share, totals } = await chooseWindows(
    store,
    range,
    filter,
    isOneSeries ? ONE_SERIES_ROWS : undefined,
  )
  const history = await readHistory(store.reads, windows, filter)
  const scale = share > 0 ? 1 / share : 1
  const calls = totals ? scaleUp(history.calls, totals) : history.calls
  const recorded = replay(calls)
  const offered = lowerSettings(calls).map((setting) => whatIf(calls, recorded, setting))
  const isAsked = asked.maxAttempts !== undefined || asked.timeBudgetMs !== undefined
  return {
    byAttempt: history.byAttempt.map(({ attempt, attempts, successes }) => ({
      attempt,
      attempts: Math.round(attempts * scale),
      successes: Math.round(successes * scale),
      successRate: successes / attempts,
    })),
    recorded,
    whatIf: isAsked ? [whatIf(calls, recorded, asked)] : offered,
    advice: conclude(recorded, offered, history.library),
    caveat: CAVEAT,
    estimated: share < 1 || history.sampled,
  }
}

/** Slices may hold too much or too little of an outage, so each way of ending is scaled to its own exact total. */
export function scaleUp(
  sample: readonly RecordedCall[],
  { successes, recovered, failed }: Pick<FiguresRow, 'successes' | 'recovered' | 'failed'>,
): RecordedCall[] {
  const endings: [total: number, matches: (call: RecordedCall) => boolean][] = [
    [successes - recovered, (call) => call.succeeded && call.starts.length === 1],
    [recovered, (call) => call.succeeded && call.starts.length > 1],
    [failed, (call) => !call.succeeded],
  ]
  return endings.flatMap(([total, matches]) => {
    const calls = sample.filter(matches)
    const sampled = calls.reduce((sum, call) => sum + call.weight, 0)
    return calls.map((call) => ({ ...call, weight: call.weight * Math.max(1, total / sampled) }))
  })
}

/** Up to five lower limits, and the three round budgets just below the latest start of any attempt. */
function lowerSettings(calls: readonly RecordedCall[]): Setting[] {
  const most = calls.reduce((max, call) => Math.max(max, call.starts.length), 1)
  const latest = calls.reduce((max, call) => Math.max(max, call.starts.at(-1) ?? 0), 0)
  return [
    ...[1, 2, 3, 4, 5].filter((maxAttempts) => maxAttempts < most).map((maxAttempts) => ({ maxAttempts })),
    ...BUDGETS_MS.filter((budget) => budget < latest)
      .slice(-3)
      .map((timeBudgetMs) => ({ timeBudgetMs })),
  ]
}

function conclude(recorded: Totals, offered: WhatIf[], library: string): string {
  if (recorded.retries < MIN_RETRIES) return 'Too few retries in this range to advise on the policy.'
  const best = offered.find(
    ({ maxAttempts, retriesSaved, retriesSavedShare, extraFailed }) =>
      maxAttempts !== null &&
      // Retries that saved nobody may only have met an outage; that is no reason to have none.
      maxAttempts > 1 &&
      retriesSavedShare >= WORTHWHILE_SHARE &&
      extraFailed * RETRIES_PER_LOST_CALL <= retriesSaved,
  )
  if (best?.maxAttempts) return `${adviseLimit(library, best.maxAttempts)} ${best.summary}.`
  const rescued = offered.find(({ maxAttempts }) => maxAttempts === 1)?.extraFailed ?? 0
  return rescued > 0
    ? `Keep the limit: retries rescued ${countOf(rescued, 'call')}, and no lower limit saves much without losing calls.`
    : 'No retry in this range succeeded. If it holds only an outage, look at a longer one before you lower the limit.'
}
