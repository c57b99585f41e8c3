import { provesNeverApplied } from '@retrylens/sdk/classify/codes'
import { distinct, sumOf } from '../../../model/lists.ts'
import { countOf } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise } from '../advice/advise.ts'
import { atLeast, type Check, MAX_EXAMPLES, MIN_CALLS, mostCommon } from '../check.ts'

// A 4xx or a throttle is the server's refusal, so nothing was applied. A summary that names no error proves nothing.
const repeated = sql`after_idempotent = 'no' AND after_status NOT BETWEEN 400 AND 499 AND after_class != 'throttle'
  AND (call != 0 OR after_type != '')`

type ByError<Value> = Record<string, Value>

const risky = <Value>(byError: ByError<Value>): [string, Value][] =>
  Object.entries(byError).filter(([type]) => !provesNeverApplied(type))
const total = (byError: ByError<number>): number => sumOf(risky(byError), ([, resends]) => resends)

export const unsafeRetry: Check<{ all: ByError<number>; declared: ByError<number>; examples: ByError<string[]> }> = {
  sign: atLeast(MIN_CALLS, sql`idempotent = 'no' AND outcome != 'success'`),
  measures: {
    all: sql`sumMapIf(map(after_type, amount), ${repeated})`,
    declared: sql`sumMapIf(map(after_type, amount), ${repeated} AND NOT inferred)`,
    examples: sql`groupArraySortedMapIf(${10 * MAX_EXAMPLES})(map(after_type, correlation_id), ${repeated} AND call != 0)`,
  },
  judge({ all, declared, examples }, libraries) {
    const resends = total(all)
    if (resends < MIN_CALLS) return undefined
    const leading = mostCommon(Object.fromEntries(risky(all)))
    const facts = `It was sent again ${countOf(resends, 'time')} after a failure${leading ? ` (mostly ${leading})` : ''} that does not prove that the server left it undone.`
    // From a request alone, a POST that charges a card looks like one that runs a search.
    const isKnown = total(declared) >= MIN_CALLS
    return {
      kind: 'unsafe_retry',
      severity: isKnown ? 'critical' : 'warning',
      title: isKnown ? 'A write that is not idempotent is repeated' : 'A request that may be a write is repeated',
      summary: isKnown
        ? `${facts} Each may have been applied twice.`
        : `${facts} It has no idempotency key. Only the requests were seen, so whether repeating it does harm is not known.`,
      advice: advise(libraries, 'protectWrites'),
      affected: resends,
      evidence: [{ label: 'Resends that may have been applied twice', value: resends, unit: 'count' }],
      examples: distinct(risky(examples).flatMap(([, ids]) => ids))
        .sort()
        .slice(0, MAX_EXAMPLES),
    }
  },
}
