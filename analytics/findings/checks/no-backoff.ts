import { countOf, formatDuration, formatPercent } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise, firstWait } from '../advice/advise.ts'
import { atLeast, type Check, callsWhere, examplesWhere, type Verdict } from '../check.ts'

const MIN_WAITS = 10
export const NEAR_ZERO_MS = 10
const MOST = 0.8
/** The least factor between a call's first two waits that counts as growth. Later waits may rightly sit at a cap. */
export const GROWTH = 1.25

const instant = sql`is_own AND chosen <= ${NEAR_ZERO_MS}`
const paired = sql`is_own AND number = 3 AND chosen_before >= 0`

interface Measured {
  waits: number
  calls: number
  instant: number
  later: number
  laterInstant: number
  instantExamples: string[]
  pairs: number
  /** Null without pairs. */
  first: number | null
  second: number
  deviation: number
  pairExamples: string[]
}

export const noBackoff: Check<Measured> = {
  sign: atLeast(MIN_WAITS * MOST, sql`attempt = 3 OR (attempt > 1 AND chosen <= ${NEAR_ZERO_MS})`),
  measures: {
    waits: sql`countIf(is_own)`,
    calls: callsWhere(instant),
    instant: sql`countIf(${instant})`,
    later: sql`countIf(is_own AND number > 2)`,
    laterInstant: sql`countIf(${instant} AND number > 2)`,
    instantExamples: examplesWhere(instant),
    pairs: sql`countIf(${paired})`,
    first: sql`avgIf(chosen_before, ${paired})`,
    second: sql`avgIf(chosen, ${paired})`,
    deviation: sql`stddevSampStableIf(chosen - ${GROWTH} * chosen_before, ${paired})`,
    pairExamples: examplesWhere(paired),
  },
  judge(measured, libraries) {
    const found = nearZero(measured) ?? flat(measured)
    const advice = advise(libraries, 'backOff', firstWait(measured.first ?? 0))
    return found && { kind: 'no_backoff', severity: 'warning', advice, ...found }
  },
}

type Found = Omit<Verdict, 'kind' | 'severity' | 'advice'> | undefined

function nearZero({ waits, calls, instant, later, laterInstant, instantExamples }: Measured): Found {
  // One immediate retry and then real waits is a sound policy.
  if (waits < MIN_WAITS || calls < MIN_WAITS / 2 || instant < waits * MOST || laterInstant < later / 2) return undefined
  return {
    title: 'Retries do not wait',
    summary: `${formatPercent(instant / waits)} of ${countOf(waits, 'resend')} came within ${NEAR_ZERO_MS} ms of the failure, which gives the dependency no time to recover.`,
    affected: instant,
    evidence: [
      { label: 'Waits measured', value: waits, unit: 'count' },
      { label: `Share of ${NEAR_ZERO_MS} ms or less`, value: instant / waits, unit: 'ratio' },
    ],
    examples: instantExamples,
  }
}

function flat({ pairs, first, second, deviation, pairExamples }: Measured): Found {
  // Jitter can make a few growing waits look flat, so the shortfall must exceed three standard errors.
  if (first === null || pairs < MIN_WAITS) return undefined
  if (second + (3 * deviation) / Math.sqrt(pairs) >= GROWTH * first) return undefined
  return {
    title: 'Waits do not grow',
    summary: `In ${countOf(pairs, 'call')}, the first wait averaged ${formatDuration(first)} and the second ${formatDuration(second)}, so the load does not ease while failures last.`,
    affected: pairs,
    evidence: [
      { label: 'Calls that waited twice', value: pairs, unit: 'count' },
      { label: 'Mean first wait', value: first, unit: 'ms' },
      { label: 'Mean second wait', value: second, unit: 'ms' },
    ],
    examples: pairExamples,
  }
}
