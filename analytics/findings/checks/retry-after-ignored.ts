import { countOf, formatDuration } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise } from '../advice/advise.ts'
import { atLeast, type Check, callsWhere, cameEarly, examplesWhere, MIN_CALLS } from '../check.ts'

const early = sql`hint > 0 AND ${cameEarly(sql`waited`, sql`hint`)}`

export const retryAfterIgnored: Check<{
  hinted: number
  resends: number
  calls: number
  asked: number
  longestAsked: number
  waited: number
  examples: string[]
}> = {
  sign: atLeast(MIN_CALLS, sql`retry_after_ms > 0`),
  measures: {
    hinted: sql`countIf(hint > 0)`,
    resends: sql`countIf(${early})`,
    calls: callsWhere(early),
    asked: sql`medianExactIf(hint, ${early})`,
    longestAsked: sql`ceil(maxIf(hint, ${early}))`,
    waited: sql`medianExactIf(greatest(waited, 0), ${early})`,
    examples: examplesWhere(early),
  },
  judge({ hinted, resends, calls, asked, longestAsked, waited, examples }, libraries) {
    if (calls < MIN_CALLS) return undefined
    return {
      kind: 'retry_after_ignored',
      severity: 'warning',
      title: 'Retry-After is ignored',
      summary: `${countOf(resends, 'resend')} came before the server allowed it. It typically asked for ${formatDuration(asked)} and got ${formatDuration(waited)}.`,
      advice: advise(libraries, 'honourHint', longestAsked),
      affected: resends,
      evidence: [
        { label: 'Early resends', value: resends, unit: 'count' },
        { label: 'Share of the hints that were ignored', value: resends / hinted, unit: 'ratio' },
        { label: 'Median wait asked for', value: asked, unit: 'ms' },
        { label: 'Median wait', value: waited, unit: 'ms' },
      ],
      examples,
    }
  },
}
