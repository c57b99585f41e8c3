import { countOf, formatDuration, formatPercent } from '../../../model/numbers.ts'
import { policyText } from '../../../model/words.ts'
import type { Database } from '../../../store/database.ts'
import { type Sql, sql } from '../../../store/sql.ts'
import type { WhatIf } from '../schema.ts'

export interface Setting {
  maxAttempts?: number | undefined
  /** No attempt starts later than this after the call began; one that is running goes on. */
  timeBudgetMs?: number | undefined
}

export interface Totals {
  calls: number
  retries: number
  failed: number
  p95Ms: number | null
}

export const NO_CALLS: Totals = { calls: 0, retries: 0, failed: 0, p95Ms: null }
const UNLIMITED = 2 ** 32 - 1

/** For each setting, what the calls of a `History` would have come to, had they stopped where it says. */
export async function replay(db: Database, calls: Sql, settings: readonly Setting[]): Promise<Totals[]> {
  const limits = settings.map(({ maxAttempts = UNLIMITED }) => Math.min(maxAttempts, UNLIMITED))
  const budgets = settings.map(({ timeBudgetMs }) => timeBudgetMs ?? -1)
  const rows = await db.query<Totals>(sql`
    SELECT round(sum(weight)) AS calls, round(sum((kept - 1) * weight)) AS retries,
      round(sumIf(weight, NOT succeeded OR kept < attempts)) AS failed,
      quantileExactWeighted(0.95)(round(took, if(took < 100, 2, 0)), toUInt64(round(weight * 100))) AS p95Ms
    FROM (
      SELECT weight, succeeded, attempts,
        arrayMap((most, budget) -> least(most, if(budget < 0 OR starts[-1] <= budget, attempts,
          toUInt32(arrayLastIndex(start -> start <= budget, starts)))),
          CAST(${limits}, 'Array(UInt32)'), CAST(${budgets}, 'Array(Float64)')) AS all_kept,
        arrayMap(count -> ends[least(count, length(ends))], all_kept) AS all_took
      FROM ${calls}
    )
    ARRAY JOIN all_kept AS kept, all_took AS took, arrayEnumerate(all_kept) AS setting
    GROUP BY setting ORDER BY setting`)
  return settings.map((_, index) => rows[index] ?? NO_CALLS)
}

export function whatIf(recorded: Totals, setting: Setting, { retries, failed, p95Ms }: Totals): WhatIf {
  const retriesSaved = recorded.retries - retries
  const retriesSavedShare = recorded.retries > 0 ? retriesSaved / recorded.retries : 0
  const extraFailed = failed - recorded.failed
  const p95SavedMs = (recorded.p95Ms ?? 0) - (p95Ms ?? 0)
  const effects = [
    `${formatPercent(retriesSavedShare)} fewer retries`,
    extraFailed > 0 ? countOf(extraFailed, 'more failed call') : 'no more failed calls',
    ...(p95Ms === null ? [] : [p95SavedMs >= 0.5 ? `p95 down ${formatDuration(p95SavedMs)}` : 'p95 unchanged']),
  ]
  return {
    maxAttempts: setting.maxAttempts ?? null,
    timeBudgetMs: setting.timeBudgetMs ?? null,
    retries,
    failed,
    p95Ms,
    retriesSaved,
    retriesSavedShare,
    extraFailed,
    p95SavedMs,
    summary: `${policyText(setting)}: ${retriesSaved > 0 ? effects.join(', ') : 'no recorded call would have changed'}`,
  }
}
