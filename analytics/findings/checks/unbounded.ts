import { countOf, formatDuration } from '../../../model/numbers.ts'
import { sql } from '../../../store/sql.ts'
import { advise } from '../advice/advise.ts'
import { atLeast, type Check, callsWhere, examplesWhere, resendsWhere } from '../check.ts'

const SENSIBLE_ATTEMPTS = 5
const TOO_MANY_ATTEMPTS = 8
/** A minute, and room for a timer set to exactly that to fire late. */
const TOO_LONG_MS = 61_000
/** Lower than for other kinds, since each such call is plenty of evidence in itself. */
const MIN_CALLS = 3

const tooMany = sql`number >= ${TOO_MANY_ATTEMPTS} AND NOT may_be_poll`
// Between the attempts of an inferred call, the program may have been doing something else.
const tooLong = sql`is_own AND NOT inferred AND chosen > ${TOO_LONG_MS}`

export const unbounded: Check<{
  longCalls: number
  slowCalls: number
  mostAttempts: number
  longestWait: number
  affected: number
  examples: string[]
}> = {
  // A summary tells of the attempt after its own.
  sign: atLeast(
    MIN_CALLS,
    sql`attempt >= ${TOO_MANY_ATTEMPTS - 1} OR (attempt > 1 AND NOT inferred AND chosen NOT BETWEEN 0 AND ${TOO_LONG_MS})`,
  ),
  measures: {
    longCalls: callsWhere(tooMany),
    slowCalls: callsWhere(tooLong),
    mostAttempts: sql`maxIf(number, NOT may_be_poll)`,
    longestWait: sql`maxIf(chosen, is_own)`,
    affected: resendsWhere(sql`(number > ${SENSIBLE_ATTEMPTS} AND NOT may_be_poll) OR (${tooLong})`),
    examples: examplesWhere(sql`(${tooMany}) OR (${tooLong})`),
  },
  judge({ longCalls, slowCalls, mostAttempts, longestWait, affected, examples }, libraries) {
    const facts = [
      longCalls >= MIN_CALLS &&
        `${countOf(longCalls, 'call')} made ${TOO_MANY_ATTEMPTS} attempts or more, up to ${mostAttempts}.`,
      slowCalls >= MIN_CALLS &&
        `${countOf(slowCalls, 'call')} waited over a minute, up to ${formatDuration(longestWait)}, though no server asked for it.`,
    ].filter(Boolean)
    if (facts.length === 0) return undefined
    const remedies = [
      longCalls >= MIN_CALLS && advise(libraries, 'limit', SENSIBLE_ATTEMPTS),
      slowCalls >= MIN_CALLS && advise(libraries, 'capWaits'),
    ]
    return {
      kind: 'unbounded',
      severity: 'warning',
      title: 'Retrying goes on too long',
      summary: facts.join(' '),
      advice: remedies.filter(Boolean).join(' '),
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
