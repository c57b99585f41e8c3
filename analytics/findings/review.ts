import type { Range } from '../../model/range.ts'
import type { SeriesFilter } from '../../model/series.ts'
import { inFilter, seriesKey } from '../../model/series.ts'
import { stableId } from '../../model/stable-id.ts'
import type { Store } from '../../store/index.ts'
import type { Check, Draft, Scope } from './check.ts'
import { futileAttempts } from './checks/futile-attempts.ts'
import { nestedRetries } from './checks/nested-retries.ts'
import { noBackoff } from './checks/no-backoff.ts'
import { noJitter } from './checks/no-jitter.ts'
import { permanentRetried } from './checks/permanent-retried.ts'
import { retryAfterIgnored } from './checks/retry-after-ignored.ts'
import { unbounded } from './checks/unbounded.ts'
import { unsafeRetry } from './checks/unsafe-retry.ts'
import { FINDING_SEVERITIES } from './kinds.ts'
import { checkResends } from './resends.ts'
import type { Finding, FindingsResponse } from './schema.ts'
import type { Mute } from './settings.ts'
import { chooseWindows } from './windows.ts'

const RESEND_CHECKS = [permanentRetried, unsafeRetry, noBackoff, noJitter, retryAfterIgnored, unbounded]

export interface ReviewQuery extends Range {
  /** A series is reviewed if it matches any of these. */
  series: SeriesFilter[]
}

export type Review = Omit<FindingsResponse, 'from' | 'to'>

export async function review(store: Store, query: ReviewQuery, mutes: readonly Mute[] = []): Promise<Review> {
  const { from, to, series: filters } = query
  const narrowest = filters.length === 1 ? filters[0] : undefined
  const { windows, attempts, share } = await chooseWindows(store, { from, to }, narrowest ?? {})
  const scope: Scope = { db: store.reads, windows, filters }
  const drafts = await Promise.all([
    checkResends(scope, RESEND_CHECKS as Check<never>[]),
    nestedRetries(scope),
    futileAttempts(scope),
  ])

  const result: Review = { findings: [], muted: [], reviewed: { attempts, share } }
  for (const finding of drafts.flat().map(identify).sort(byHarm)) {
    const mute = mutes.find((entry) => (entry.kind ?? finding.kind) === finding.kind && inFilter(entry, finding))
    if (mute) result.muted.push({ ...finding, reason: mute.reason ?? '' })
    else result.findings.push(finding)
  }
  return result
}

function identify(draft: Draft): Finding {
  return { id: stableId(draft.kind, draft.library, ...(draft.chain ?? [draft]).map(seriesKey)), ...draft }
}

function byHarm(a: Finding, b: Finding): number {
  const severity = FINDING_SEVERITIES.indexOf(a.severity) - FINDING_SEVERITIES.indexOf(b.severity)
  return severity || b.affected - a.affected || a.id.localeCompare(b.id)
}
