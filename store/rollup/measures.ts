import { ERROR_CLASSES, STOP_REASONS } from '@retrylens/sdk/attributes'
import { join, raw, type Sql, sql } from '../sql.ts'
import { addUp, binOfMicroseconds, entry } from './histogram.ts'

/** A rollup column: how it is made from attempts, and how rows of a rollup combine. */
interface Measure {
  column: string
  ofAttempts: Sql
  combined: Sql
}

const total = (column: string, ofAttempts: Sql): Measure => ({ column, ofAttempts, combined: raw(`sum(${column})`) })
const counter = (column: string, condition: Sql): Measure => total(column, sql`sumIf(weight, ${condition})`)

/** sumMap would say the same, at five times the cost for the small groups that buckets mostly are. */
function histogram(name: string, entries: Sql): Measure[] {
  const [bins, counts] = [raw(`${name}_bins`), raw(`${name}_counts`)]
  const ofAttempts = addUp(`${name}_new`, entries)
  const combined = addUp(
    `${name}_all`,
    sql`groupArrayArray(arrayMap((bin, count) -> ${entry(sql`bin`, sql`count`)}, ${bins}, ${counts}))`,
  )
  return [
    { column: bins.text, ofAttempts: ofAttempts.bins, combined: combined.bins },
    { column: counts.text, ofAttempts: ofAttempts.counts, combined: combined.counts },
  ]
}

export const SCALAR_MEASURES: Measure[] = [
  total('attempts', sql`sum(weight)`),
  counter('calls', sql`attempt = 1`),
  counter('successes', sql`outcome = 'success'`),
  counter('recovered', sql`outcome = 'success' AND attempt > 1`),
  counter('errors', sql`outcome != 'success' AND error_class != 'permanent' AND stop_reason != 'aborted'`),
  ...ERROR_CLASSES.map((name) => counter(`class_${name}`, sql`error_class = ${name}`)),
  ...STOP_REASONS.map((name) => counter(`stop_${name}`, sql`stop_reason = ${name}`)),
  total('waited_ms', sql`sum(toUInt64(waited_ms + 0.5))`),
  counter('untimed', sql`attempt > 1 AND backoff_ms IS NULL AND folded_wait_ms IS NULL`),
  counter('inferred', sql`inferred`),
  {
    column: 'quota_level',
    ofAttempts: sql`min(quota_available / nullIf(quota_capacity, 0))`,
    combined: sql`min(quota_level)`,
  },
  { column: 'quota_available', ofAttempts: sql`min(quota_available)`, combined: sql`min(quota_available)` },
  { column: 'quota_capacity', ofAttempts: sql`max(quota_capacity)`, combined: sql`max(quota_capacity)` },
]

const entriesOf = (microseconds: Sql, condition: Sql): Sql =>
  sql`groupArrayIf(${entry(binOfMicroseconds(microseconds), sql`1`)}, ${condition})`

/** Summaries are few, so their text is parsed after grouping, where single attempts do not pay for it. */
const FOLDED_DURATIONS = sql`arrayMap(
  pair -> ${entry(binOfMicroseconds(sql`toFloat64OrZero(splitByChar(':', pair)[1]) * 1000`), sql`toUInt64OrZero(splitByChar(':', pair)[2])`)},
  arrayFlatten(arrayMap(pairs -> splitByChar(',', pairs), groupArrayIf(folded_durations_ms, folded_durations_ms != ''))))`

export const MEASURES: Measure[] = [
  ...SCALAR_MEASURES,
  ...histogram('duration', sql`arrayConcat(${entriesOf(sql`duration_us`, sql`folded = 0`)}, ${FOLDED_DURATIONS})`),
  ...histogram(
    'backoff',
    entriesOf(sql`ifNull(backoff_ms, 0) * 1000`, sql`folded = 0 AND attempt > 1 AND backoff_ms IS NOT NULL`),
  ),
]

export const MEASURE_COLUMNS = raw(MEASURES.map(({ column }) => column).join(', '))
export const MEASURES_OF_ATTEMPTS = join(MEASURES.map(({ ofAttempts }) => ofAttempts))
export const MEASURES_COMBINED = join(MEASURES.map(({ combined }) => combined))
/** Alerts need to know how long attempts take, so the highest bin of durations stays, with no count. */
export const MEASURES_WITHOUT_HISTOGRAMS = join([
  ...SCALAR_MEASURES.map(({ combined }) => combined),
  sql`[max(duration_bins[-1])], [0], [] AS no_bins, [] AS no_counts`,
])
