import { provesNeverApplied } from '@retrylens/sdk/classify/codes'
import { countOf } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise } from '../advice/advise.ts'
import { type Check, MAX_EXAMPLES, MIN_CALLS } from '../check.ts'

// A 4xx or a throttle is the server's refusal, so nothing was applied.
const repeated = sql`after_idempotent = 'no' AND after_status NOT BETWEEN 400 AND 499 AND after_class != 'throttle'`

export const unsafeRetry: Check<{ byError: Record<string, number>; examples: Record<string, string[]> }> = {
  measures: {
    byError: sql`sumMapIf(map(after_type, toUInt32(1)), ${repeated})`,
    examples: sql`groupUniqArrayMapIf(${MAX_EXAMPLES})(map(after_type, correlation), ${repeated})`,
  },
  judge({ byError, examples }, library) {
    const risky = Object.entries(byError)
      .filter(([type]) => !provesNeverApplied(type))
      .sort(([, a], [, b]) => b - a)
    const resends = risky.reduce((sum, [, amount]) => sum + amount, 0)
    const ids = [...new Set(risky.flatMap(([type]) => examples[type] ?? []))]
    if (resends < MIN_CALLS) return undefined
    const leading = risky[0]?.[0]
    return {
      kind: 'unsafe_retry',
      severity: 'critical',
      title: 'A write that is not idempotent is repeated',
      summary: `It was sent again ${countOf(resends, 'time')} after a failure${leading ? ` (mostly ${leading})` : ''} that does not prove that the server left it undone. Each may have been applied twice.`,
      advice: advise(library, 'protectWrites'),
      affected: resends,
      evidence: [{ label: 'Resends that may have been applied twice', value: resends, unit: 'count' }],
      examples: ids.slice(0, MAX_EXAMPLES),
    }
  },
}
