import { sumOf } from '../../model/lists.ts'
import { ratio } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { type AttemptFilter, matchesSeries, type OperationSeries, seriesKey } from '../../model/series.ts'
import { stableId } from '../../model/stable-id.ts'
import type { DependencyHosts } from '../../model/teams.ts'
import type { Store } from '../../store/index.ts'
import { countAttempts } from '../../store/read/attempt-count.ts'
import { type Calls, readCalls } from '../../store/read/calls.ts'
import type { Check, Draft } from './check.ts'
import { futileAttempts } from './checks/futile-attempts.ts'
import { noBackoff } from './checks/no-backoff.ts'
import { noJitter } from './checks/no-jitter.ts'
import { permanentRetried } from './checks/permanent-retried.ts'
import { retryAfterIgnored } from './checks/retry-after-ignored.ts'
import { unbounded } from './checks/unbounded.ts'
import { unsafeRetry } from './checks/unsafe-retry.ts'
import { gapsIn } from './gaps.ts'
import { FINDING_SEVERITIES } from './kinds.ts'
import { type NestingQuery, searchNesting } from './nested/search.ts'
import { checkResends } from './resends.ts'
import type { Finding, FindingsResponse, Gap } from './schema.ts'
import type { Mute } from './settings.ts'

const RESEND_CHECKS = [permanentRetried, unsafeRetry, noBackoff, noJitter, retryAfterIgnored, unbounded]
const MAX_GAPS = 100

export interface ReviewQuery extends Range {
  /** A series is reviewed if it matches any of these. */
  series: AttemptFilter[]
  /** From the configuration: which service answers at which hosts. */
  dependencies?: readonly DependencyHosts[]
  /** Replaces the reader's limit on the calls of one series. */
  callLimit?: number
}

export type Review = Omit<FindingsResponse, 'from' | 'to'>

export async function review(store: Store, query: ReviewQuery, mutes: readonly Mute[] = []): Promise<Review> {
  const { from, to, series: filters, dependencies = [], callLimit } = query
  const range = { from, to }
  const [read, attempts] = await Promise.all([
    readCalls(store, { range, filters, limit: callLimit }),
    countAttempts(store, range, filters),
  ])
  const found =
    read.series.length > 0 ? await runChecks(store, read, { range, filters, dependencies }) : { drafts: [], gaps: [] }

  const muteOf = (series: OperationSeries, kind?: Finding['kind']): Mute | undefined =>
    mutes.find((mute) => (mute.kind ?? kind) === kind && matchesSeries(mute, series))
  // What could only have given muted findings need not have been read.
  const gaps = [...gapsIn(read, range), ...found.gaps].filter(
    ({ series, reason }) => !series || !muteOf(series, reason === 'nesting' ? 'nested_retries' : undefined),
  )
  const share =
    1 -
    (ratio(
      sumOf(read.series, (counts) => counts.unreadAttempts),
      attempts,
    ) ?? 0)
  const reviewed = { attempts, share, complete: gaps.length === 0, gaps: gaps.slice(0, MAX_GAPS) }

  const result: Review = { findings: [], muted: [], reviewed }
  for (const finding of found.drafts.map(identify).sort(byHarm)) {
    const mute = muteOf(finding, finding.kind)
    if (mute) result.muted.push({ ...finding, reason: mute.reason ?? '' })
    else result.findings.push(finding)
  }
  return result
}

async function runChecks(store: Store, read: Calls, query: NestingQuery): Promise<{ drafts: Draft[]; gaps: Gap[] }> {
  const [ofResends, futile, nesting] = await Promise.all([
    checkResends(store.reads, read, RESEND_CHECKS as Check<never>[]),
    futileAttempts(store.reads, read),
    searchNesting(store, query),
  ])
  return { drafts: [...ofResends, ...futile, ...nesting.drafts], gaps: nesting.gaps }
}

function identify(draft: Draft): Finding {
  return { id: stableId(draft.kind, draft.library, ...(draft.chain ?? [draft]).map(seriesKey)), ...draft }
}

function byHarm(a: Finding, b: Finding): number {
  const severity = FINDING_SEVERITIES.indexOf(a.severity) - FINDING_SEVERITIES.indexOf(b.severity)
  return severity || b.affected - a.affected || a.id.localeCompare(b.id)
}
