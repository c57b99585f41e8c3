import { countOf } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise } from '../advice/advise.ts'
import { type Check, callsWhere, examplesWhere, MIN_CALLS } from '../check.ts'

/** Some "permanent" errors do pass, such as a 404 before a write has spread, or a 401 before a token is renewed. */
const HELPS_FROM = 0.1

const wasted = sql`after_class = 'permanent'`

export const permanentRetried: Check<{
  calls: number
  helped: number
  resends: number
  errors: string[]
  examples: string[]
}> = {
  measures: {
    calls: callsWhere(wasted),
    helped: callsWhere(sql`${wasted} AND recovered`),
    resends: sql`countIf(${wasted})`,
    errors: sql`topKIf(1)(if(after_status > 0, concat('HTTP ', toString(after_status)), after_type), ${wasted})`,
    examples: examplesWhere(sql`${wasted} AND NOT recovered`),
  },
  judge({ calls, helped, resends, errors: [error], examples }, library) {
    if (calls < MIN_CALLS || helped / calls >= HELPS_FROM) return undefined
    return {
      kind: 'permanent_retried',
      severity: 'warning',
      title: 'Permanent errors are retried',
      summary: `${countOf(calls, 'call')} went on after a permanent error${error ? ` (mostly ${error})` : ''}. That cost ${countOf(resends, 'extra attempt')}, and ${helped || 'none'} of the calls recovered.`,
      advice: advise(library, 'stopOnPermanent'),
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
