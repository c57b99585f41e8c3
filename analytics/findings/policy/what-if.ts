import { countOf, formatDuration, formatPercent } from '../../../model/numbers.ts'
import { policyText } from '../../../model/words.ts'
import type { WhatIf } from '../schema.ts'
import type { RecordedCall } from './calls.ts'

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

/** What the recorded calls would have come to, had they stopped where the setting says. */
export function replay(calls: readonly RecordedCall[], setting: Setting = {}): Totals {
  const { maxAttempts = Number.POSITIVE_INFINITY, timeBudgetMs = Number.POSITIVE_INFINITY } = setting
  const totals = { calls: 0, retries: 0, failed: 0 }
  const durations: [ms: number, weight: number][] = []
  for (const { starts, ends, succeeded, weight } of calls) {
    const kept = Math.min(maxAttempts, starts.findLastIndex((start) => start <= timeBudgetMs) + 1)
    totals.calls += weight
    totals.retries += (kept - 1) * weight
    if (!succeeded || kept < starts.length) totals.failed += weight
    durations.push([ends[kept - 1] ?? 0, weight])
  }
  let below = 0
  const p95 = durations
    .sort(([a], [b]) => a - b)
    .find(([, weight]) => {
      below += weight
      return below >= 0.95 * totals.calls - 1e-6
    })
  return {
    calls: Math.round(totals.calls),
    retries: Math.round(totals.retries),
    failed: Math.round(totals.failed),
    p95Ms: p95?.[0] ?? null,
  }
}

export function whatIf(calls: readonly RecordedCall[], recorded: Totals, setting: Setting): WhatIf {
  const { retries, failed, p95Ms } = replay(calls, setting)
  const retriesSaved = recorded.retries - retries
  const retriesSavedShare = recorded.retries > 0 ? retriesSaved / recorded.retries : 0
  const extraFailed = failed - recorded.failed
  const p95SavedMs = (recorded.p95Ms ?? 0) - (p95Ms ?? 0)
  const effects = [
    `${formatPercent(retriesSavedShare)} fewer retries`,
    extraFailed > 0 ? countOf(extraFailed, 'more failed call') : 'no more failed calls',
    p95SavedMs >= 0.5 ? `p95 down ${formatDuration(p95SavedMs)}` : 'p95 unchanged',
  ]
  return {
    maxAttempts: setting.maxAttempts ?? null,
    timeBudgetMs: setting.timeBudgetMs ?? null,
    retries,
    failed,
    p95Ms: p95Ms ?? 0,
    retriesSaved,
    retriesSavedShare,
    extraFailed,
    p95SavedMs,
    summary: `${policyText(setting)}: ${retriesSaved > 0 ? effects.join(', ') : 'no recorded call would have changed'}`,
  }
}
