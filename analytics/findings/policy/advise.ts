import { InvalidInputError } from '../../../model/errors.ts'
import { countOf } from '../../../model/numbers.ts'
import type { Range } from '../../../model/range.ts'
import type { AttemptFilter } from '../../../model/series.ts'
import type { Store } from '../../../store/index.ts'
import { readCalls } from '../../../store/read/calls.ts'
import { advise, type LibraryInUse } from '../advice/advise.ts'
import { gapsIn } from '../gaps.ts'
import type { PolicyResponse, WhatIf } from '../schema.ts'
import { readHistory } from './history.ts'
import { NO_CALLS, replay, type Setting, type Totals, whatIf } from './what-if.ts'

const CAVEAT =
  'History cannot show what more attempts or a longer budget would have done, nor how less load would have eased the dependency.'
const FOLDED =
  'Some retries arrived only as counts. They count in full, with the average times of their attempt number.'
const UNTIMED =
  'Some retries arrived only as counts, without their waits, so no time budget can be tried on this range.'
const LIMITS: Setting[] = [1, 2, 3, 4, 5].map((maxAttempts) => ({ maxAttempts }))
const BUDGETS: Setting[] = [100, 250, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 300_000].map((timeBudgetMs) => ({
  timeBudgetMs,
}))
const MIN_RETRIES = 30
/** A lower limit is advised when it saves a tenth of the retries, and loses one call at most for each 30 saved. */
const WORTHWHILE_SHARE = 0.1
const RETRIES_PER_LOST_CALL = 30

export async function advisePolicy(
  store: Store,
  range: Range,
  filter: AttemptFilter,
  asked: Setting,
  callLimit?: number,
): Promise<Omit<PolicyResponse, 'from' | 'to'>> {
  const read = await readCalls(store, { range, filters: [filter], limit: callLimit })
  const history = await readHistory(store.reads, read)
  if (asked.timeBudgetMs !== undefined && !history.knowsWaits) throw new InvalidInputError(UNTIMED, 'timeBudgetMs')

  const settings = [{}, asked, ...LIMITS, ...(history.knowsWaits ? BUDGETS : [])]
  const knowsTimes = history.knowsWaits && history.knowsDurations
  const totals = (await replay(store.reads, history.calls, settings)).map((t) =>
    knowsTimes ? t : { ...t, p95Ms: null },
  )
  const [recorded = NO_CALLS] = totals
  const [, answer, ...tried] = settings.map((setting, index) => whatIf(recorded, setting, totals[index] ?? NO_CALLS))
  const lower = tried.filter(({ retriesSaved }) => retriesSaved > 0)
  const limits = lower.filter(({ maxAttempts }) => maxAttempts !== null)
  // The three round budgets just below the latest start of any attempt.
  const budgets = lower.filter(({ timeBudgetMs }) => timeBudgetMs !== null).slice(-3)

  const isAsked = asked.maxAttempts !== undefined || asked.timeBudgetMs !== undefined
  const unread = gapsIn(read, range).filter(({ series }) => !series)
  const folding = history.hasFoldedRetries ? [history.knowsWaits ? FOLDED : UNTIMED] : []
  return {
    byAttempt: history.byAttempt.map((row) => ({ ...row, successRate: row.successes / row.attempts })),
    recorded,
    whatIf: answer && isAsked ? [answer] : [...limits, ...budgets],
    advice: conclude(recorded, limits, history.libraries),
    caveat: [CAVEAT, ...folding, ...unread.map(({ text }) => text)].join(' '),
    estimated: read.series.some(({ oneIn }) => oneIn > 1),
  }
}

function conclude(recorded: Totals, limits: WhatIf[], libraries: readonly LibraryInUse[]): string {
  if (recorded.retries < MIN_RETRIES) return 'Too few retries in this range to advise on the policy.'
  const best = limits.find(
    ({ maxAttempts, retriesSaved, retriesSavedShare, extraFailed }) =>
      // Retries that saved nobody may only have met an outage; that is no reason to have none.
      maxAttempts !== 1 && retriesSavedShare >= WORTHWHILE_SHARE && extraFailed * RETRIES_PER_LOST_CALL <= retriesSaved,
  )
  if (best?.maxAttempts) return `${advise(libraries, 'limit', best.maxAttempts)} ${best.summary}.`
  const rescued = limits.find(({ maxAttempts }) => maxAttempts === 1)?.extraFailed ?? 0
  return rescued > 0
    ? `Keep the limit: retries rescued ${countOf(rescued, 'call')}, and no lower limit saves much without losing calls.`
    : 'No retry in this range succeeded. If it holds only an outage, look at a longer one before you lower the limit.'
}
