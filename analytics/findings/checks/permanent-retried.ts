import { countOf } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise } from '../advice/advise.ts'
import { atLeast, type Check, callsWhere, examplesWhere, MIN_CALLS, mostCommon, resendsWhere } from '../check.ts'

/** Some "permanent" errors do pass, such as a 404 before a write has spread, or a 401 before a token is renewed. */
const HELPS_FROM = 0.1

// A poll may be waiting for a 404 to pass. An inferred call that is still open may yet recover.
const wasted = sql`after_class = 'permanent' AND NOT may_be_poll AND NOT (inferred AND ending IN ('retry', 'failure'))`
const folded = sql`${wasted} AND call = 0`

export const permanentRetried: Check<{
  calls: number
  helped: number
  resends: number
  errors: Record<string, number>
  otherErrors: number
  examples: string[]
}> = {
  sign: atLeast(MIN_CALLS, sql`error_class = 'permanent'`),
  measures: {
    calls: callsWhere(wasted),
    // Summaries do not say which calls recovered, so they get the benefit of the doubt.
    helped: sql`${callsWhere(sql`${wasted} AND ending = 'success'`)}
      + least(${callsWhere(folded)}, max(folded_recoveries))`,
    resends: resendsWhere(wasted),
    errors: sql`sumMapIf(map(if(after_status > 0, concat('HTTP ', toString(after_status)), after_type), amount), ${wasted})`,
    otherErrors: sql`countIf(${wasted} AND (after_status NOT BETWEEN 400 AND 499 OR after_status IN (408, 429)))`,
    examples: examplesWhere(sql`${wasted} AND ending != 'success'`),
  },
  judge({ calls, helped, resends, errors, otherErrors, examples }, libraries) {
    if (calls < MIN_CALLS || helped / calls >= HELPS_FROM) return undefined
    const error = mostCommon(errors)
    return {
      kind: 'permanent_retried',
      severity: 'warning',
      title: 'Permanent errors are retried',
      summary: `${countOf(calls, 'call')} went on after a permanent error${error ? ` (mostly ${error})` : ''}. That cost ${countOf(resends, 'extra attempt')}, and ${helped || 'none'} of the calls recovered.`,
      advice: advise(libraries, otherErrors > 0 ? 'stopOnPermanent' : 'stopOnClientError'),
      affected: resends,
      evidence: [
        { label: 'Calls retried after a permanent error', value: calls, unit: 'count' },
        { label: 'Attempts spent on them', value: resends, unit: 'count' },
        { label: 'Share that recovered', value: helped / calls, unit: 'ratio' },
      ],
      examples,
    }
  },
}
