import { countOf, formatDuration } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise } from '../advice/advise.ts'
import { type Check, callsWhere, examplesWhere } from '../check.ts'

const SENSIBLE_ATTEMPTS = 5
const TOO_MANY_ATTEMPTS = 8
/** A minute, and room for a timer set to exactly that to fire late. */
const TOO_LONG_MS = 61_000
/** Lower than for other kinds, since each such call is plenty of evidence in itself. */
const MIN_CALLS = 3

const tooMany = sql`number >= ${TOO_MANY_ATTEMPTS}`
const tooLong = sql`is_own AND chosen > ${TOO_LONG_MS}`

export const unbounded: Check<{
  longCalls: number
  slowCalls: number
  mostAttempts: number
  longestWait: number
  affected: number
  examples: string[]
}> = {
  measures: {
    longCalls: callsWhere(tooMany),
    slowCalls: callsWhere(tooLong),
    mostAttempts: sql`max(number)`,
    longestWait: sql`maxIf(chosen, is_own)`,
    affected: sql`countIf(number > ${SENSIBLE_ATTEMPTS} OR (${tooLong}))`,
    examples: examplesWhere(sql`${tooMany} OR (${tooLong})`),
  },
  judge({ longCalls, slowCalls, mostAttempts, longestWait, affected, examples }, library) {
    const facts = [
      longCalls >= MIN_CALLS &&
        `${countOf(longCalls, 'call')} made ${TOO_MANY_ATTEMPTS} attempts or more, up to ${mostAttempts}.`,
      slowCalls >= MIN_CALLS &&
        `${countOf(slowCalls, 'call')} waited over a minute, up to ${formatDuration(longestWait)}, though no server asked for it.`,
    ].filter(Boolean)
    if (facts.length === 0) return undefined
    return {
      kind: 'unbounded',
      severity: 'warning',
      title: 'Retrying goes on too long',
      summary: facts.join(' '),
      advice: advise(library, 'bound'),
      affected,
      evidence: [
        { label: `Calls with ${TOO_MANY_ATTEMPTS} attempts or more`, value: longCalls, unit: 'count' },
        { label: 'Most attempts in one call', value: mostAttempts, unit: 'count' },
        { label: 'Calls that waited over a minute', value: slowCalls, unit: 'count' },
        { label: 'Longest wait', value: longestWait, unit: 'ms' },
      ],
      examples,
    }
  },
}
