import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import { ceilTo } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { attemptsIn } from '../../store/read/attempts.ts'
import { seriesCondition } from '../../store/series.ts'
import { type Sql, sql } from '../../store/sql.ts'
import type { Period, Tally } from './periods.ts'
import type { CompareQuery } from './schema.ts'

const MAX_PERIODS = 10_000

export interface DependencyPeriods {
  environment: string
  dependency: string
  periods: Period[]
}

type Counts = [calls: number, retries: number, retriesSquared: number, failed: number]

/** Exact counts of both versions over time, for each dependency. Summaries count in full. */
export async function readPeriods(store: Store, range: Range, query: CompareQuery): Promise<DependencyPeriods[]> {
  const { environment, service, baseline, candidate } = query
  const where = sql`${seriesCondition({ environment, service })} AND service_version IN (${baseline}, ${candidate})`
  const stepMs = ceilTo(Math.max(1, range.to - range.from) / MAX_PERIODS, BUCKET_MS)
  const rows = await store.reads.query<Omit<DependencyPeriods, 'periods'> & { counts: Counts[][] }>(sql`
    SELECT environment, dependency, arraySort(groupArray([[time], of_baseline, of_candidate])) AS counts
    FROM (
      SELECT environment, dependency, toInt64(intDiv(toUInt32(start_time), ${stepMs / 1000}) * ${stepMs}) AS time,
        ${countsOf(baseline)} AS of_baseline, ${countsOf(candidate)} AS of_candidate
      FROM ${await attemptsIn(store, { ranges: [range], where })}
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
 * A call's nth attempt adds 2n − 3 to the square of its retries. Where spans do not say how a call ended, a failure
 * that no retry followed is a failed call.
 */
function countsOf(version: string): Sql {
  const total = (condition: Sql, amount = sql`weight`): Sql =>
    sql`toInt64(sumIf(${amount}, service_version = ${version} AND ${condition}))`
  const retries = total(sql`attempt > 1`)
  const followed = sql`greatest(0, ${retries} - ${total(sql`outcome = 'retry'`)})`
  return sql`[${total(sql`attempt = 1`)}, ${retries}, ${total(sql`attempt > 1`, sql`weight * (2 * attempt - 3)`)},
    ${total(sql`outcome = 'gave_up'`)} + greatest(0, ${total(sql`outcome = 'failure' AND NOT inferred`)} - ${followed})]`
}

function tallyFrom([calls, retries, retriesSquared, failed]: Counts = [0, 0, 0, 0]): Tally {
  return { calls, retries, retriesSquared, failed }
}
