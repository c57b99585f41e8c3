import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import { ceilTo } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { attemptsIn } from '../../store/read/attempts.ts'
import { FAILED_OR_RETRY, intoCalls } from '../../store/read/calls.ts'
import { seriesCondition } from '../../store/series.ts'
import { join, raw, type Sql, sql } from '../../store/sql.ts'
import type { Period, Tally } from './periods.ts'
import type { CompareQuery } from './schema.ts'

const MAX_PERIODS = 10_000

export interface DependencyPeriods {
  environment: string
  dependency: string
  periods: Period[]
}

/** Exact counts of both versions over time, for each dependency. Summaries count in full. */
export async function readPeriods(store: Store, range: Range, query: CompareQuery): Promise<DependencyPeriods[]> {
  const { environment, service, baseline, candidate } = query
  const where = sql`${seriesCondition({ environment, service })} AND service_version IN (${baseline}, ${candidate})`
  const stepMs = ceilTo(Math.max(1, range.to - range.from) / MAX_PERIODS, BUCKET_MS)
  const rows = await store.reads.query<Omit<DependencyPeriods, 'periods'> & { counts: number[][][] }>(sql`
    SELECT environment, dependency, arraySort(groupArray([[time], of_baseline, of_candidate])) AS counts
    FROM (
      SELECT environment, dependency, intDiv(second, ${stepMs / 1000}) * ${stepMs} AS time,
        ${countsOf(baseline)} AS of_baseline, ${countsOf(candidate)} AS of_candidate
      FROM view(SELECT * FROM ${countedRows(await attemptsIn(store, { ranges: [range], where }))})
      GROUP BY environment, dependency, time
    )
    GROUP BY environment, dependency ORDER BY environment, dependency`)
  return rows.map(({ counts, ...names }) => ({
    ...names,
    periods: counts.map(([start, before, after]) => ({
      time: start?.[0] ?? 0,
      baseline: tallyFrom(before),
      candidate: tallyFrom(after),
    })),
  }))
}

/**
 * A call counts at the time it began, retries and ending included, so that each period has whole calls. A summary can
 * only count at its own time. A call's nth attempt adds 2n − 3 to the square of its retries.
 */
function countedRows(attempts: Sql): Sql {
  const inCalls = sql`(folded = 0 AND ${FAILED_OR_RETRY})`
  return sql`(
    SELECT environment, dependency, toString(service_version) AS version, toInt64(toUInt32(start_time)) AS second,
      weight AS amount, attempt = 1 AS calls, toUInt64(attempt > 1) AS retries,
      greatest(0, 2 * attempt - 3) AS squared, outcome = 'gave_up' AS failed
    FROM ${attempts} WHERE NOT ${inCalls}
    UNION ALL
    SELECT environment, dependency, service_version, intDiv(steps[1].start_us, 1000000), toUInt32(1),
      steps[1].attempt = 1, toUInt64(arrayCount(number -> number > 1, steps.attempt)),
      arraySum(number -> greatest(0, 2 * number - 3), steps.attempt),
      ending = 'gave_up' OR (ending = 'failure' AND NOT inferred)
    FROM ${intoCalls(sql`(SELECT * FROM ${attempts} WHERE ${inCalls})`)}
  )`
}

function countsOf(version: string): Sql {
  const totals = ['calls', 'retries', 'squared', 'failed'].map(
    (column) => sql`toInt64(sumIf(${raw(column)} * amount, version = ${version}))`,
  )
  return sql`[${join(totals)}]`
}

function tallyFrom([calls = 0, retries = 0, retriesSquared = 0, failed = 0]: number[] = []): Tally {
  return { calls, retries, retriesSquared, failed }
}
