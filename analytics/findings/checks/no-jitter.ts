import { countOf, formatDuration } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise, firstWait } from '../advice/advise.ts'
import { atLeast, type Check, examplesWhere } from '../check.ts'
import { GROWTH, NEAR_ZERO_MS } from './no-backoff.ts'

const MIN_WAITS = 10
/** With fewer waits than this, random ones can bunch by chance, so they must lie closer still. */
const SURE_FROM = 30
const LAST_JUDGED = 6
/** The most that timers add to waits that are meant to be the same. */
const NOISE = { ms: 8, share: 0.025 }
const MAX_SCREENED = 100

const judged = sql`is_own AND number <= ${LAST_JUDGED}`
const mayBeJudged = sql`attempt BETWEEN 2 AND ${LAST_JUDGED}`
const waitsInOrder = sql`arraySort(groupArrayIf(${MAX_SCREENED})(toFloat64(chosen), ${mayBeJudged}))`
/** Waits in step include six that lie close together. Where some are not known yet, they may. */
const mayBunch = sql`(countIf(${mayBeJudged}) > ${MAX_SCREENED} OR has(${waitsInOrder}, -1) OR arrayExists(
  (low, high) -> high - low <= ${NOISE.ms} + ${NOISE.share} * high,
  ${waitsInOrder}, arrayShiftLeft(${waitsInOrder}, ${MIN_WAITS / 2}, 1e18)))`

type ByAttempt<Value> = Record<string, Value>

export const noJitter: Check<{
  waits: ByAttempt<number>
  planned: ByAttempt<number>
  quantiles: ByAttempt<[number, number]>
  examples: string[]
}> = {
  sign: sql`${atLeast(MIN_WAITS, mayBeJudged)} AND ${mayBunch}`,
  measures: {
    waits: sql`sumMapIf(map(number, toUInt32(1)), ${judged})`,
    planned: sql`minMapIf(map(number, toUInt8(is_planned)), ${judged})`,
    // Timers only ever fire late, so the faster half of the waits is the least disturbed.
    quantiles: sql`quantilesExactMapIf(0.1, 0.6)(map(number, chosen), ${judged})`,
    examples: examplesWhere(judged),
  },
  judge({ waits, planned, quantiles, examples }, libraries) {
    const inStep = Object.entries(quantiles).flatMap(([attempt, [low, high]]) => {
      const calls = waits[attempt] ?? 0
      const noise = planned[attempt] ? 0.01 * high : Math.min(NOISE.ms + NOISE.share * high, 0.15 * high)
      const same = calls >= MIN_WAITS && low > NEAR_ZERO_MS && high - low <= noise * Math.min(1, calls / SURE_FROM)
      return same ? [{ attempt, calls, wait: low, spread: high - low }] : []
    })
    const [first] = inStep
    if (!first) return undefined
    // Some libraries apply their cap after their jitter, which then cannot spread waits that sit at the cap.
    const isLevel = inStep.some(({ wait }, index) => index > 0 && wait < GROWTH * first.wait)
    const isCapped = Number(first.attempt) > 2
    return {
      kind: 'no_jitter',
      severity: 'warning',
      title: 'Waits have no jitter',
      summary: `${countOf(first.calls, 'call')} waited the same ${formatDuration(first.wait)} before attempt ${first.attempt}. Calls that fail together come back together.`,
      advice: advise(isCapped ? [] : libraries, isLevel && !isCapped ? 'backOff' : 'jitter', firstWait(first.wait)),
      affected: inStep.reduce((sum, { calls }) => sum + calls, 0),
      evidence: [
        { label: `Waits before attempt ${first.attempt}`, value: first.calls, unit: 'count' },
        { label: 'Usual wait', value: first.wait, unit: 'ms' },
        { label: 'Half of them lie within', value: first.spread, unit: 'ms' },
      ],
      examples,
    }
  },
}
