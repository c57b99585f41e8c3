import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { surprise } from '../model/surprise.ts'
import type { TimeSeries } from '../model/time-series.ts'
import type { Normal, Share } from './normal.ts'
import type { Rule } from './rules.ts'
import type { Signal } from './schema.ts'

/** How far back a rule that ignores noise may reach to gather evidence on a quiet series. */
export const STRETCH_MS = 5 * 60_000
/** e^-14 is under one in a million. */
const SURPRISE_NEEDED = 14
/** A value must fall this far back from its threshold to count as healthy, so that hovering is one alert. */
const HYSTERESIS = 0.2
/** Attempts "still fail" while errors are this far above their normal. */
const FAILING_MARGIN = 0.1
const FLAKY = 0.02
/** A series that usually fails more often than this has no normal worth returning to. */
export const WORST_NORMAL = 0.2

const SHARES: Partial<Record<Signal, Share>> = {
  retry_rate: 'retries',
  retry_rate_jump: 'retries',
  error_rate: 'errors',
  permanent_error_jump: 'class:permanent',
}

function isJump(signal: Signal): boolean {
  return signal === 'retry_rate_jump' || signal === 'permanent_error_jump'
}

/** Whether it takes the normal to tell a breach. Other signals need it only to tell a recovery. */
export function startsFromNormal(signal: Signal): boolean {
  return isJump(signal) || signal === 'quota_low'
}

/** What a jump is measured from; null for other signals, and without a normal. */
export function baseline(signal: Signal, normal: Normal | undefined): number | null {
  const share = SHARES[signal]
  return share && normal && isJump(signal) ? normal[share] : null
}

/** Slots from `first` up to `end`. No evidence is taken from before `earliest`. */
export interface Window {
  first: number
  end: number
  earliest: number
}

/** `unwell` is too good to start an alert and too bad to end one. */
export interface Reading {
  verdict: 'breach' | 'unwell' | 'healthy'
  value: number
}

/** Undefined where the window says nothing about the signal. Without an `open` alert, only a breach is looked for. */
export function read(
  rule: Rule,
  track: TimeSeries,
  window: Window,
  normal: Normal | undefined,
  open: boolean,
): Reading | undefined {
  const attempts = track.sum('attempts', window.first, window.end)
  if (attempts === 0) return undefined
  const share = SHARES[rule.signal]
  if (share) return readShare(rule, share, track, window, normal, open)

  const enough = attempts >= rule.minAttempts
  if (rule.signal === 'quota_exhausted') {
    const value = track.sum('stop:quota', window.first, window.end)
    if (enough && value > 0 && value >= rule.threshold) return { verdict: 'breach', value }
    return { verdict: open && stillFails(track, window, normal, FAILING_MARGIN) ? 'unwell' : 'healthy', value }
  }
  const value = track.lowestQuota(window.first, window.end)
  if (value === null) return undefined
  const noise = rule.ignoreNoise && failsAsUsual(track, window, normal)
  if (enough && !noise && (value < rule.threshold || value === 0)) return { verdict: 'breach', value }
  return { verdict: value < rule.threshold + (1 - rule.threshold) * HYSTERESIS ? 'unwell' : 'healthy', value }
}

function readShare(
  rule: Rule,
  share: Share,
  track: TimeSeries,
  window: Window,
  normal: Normal | undefined,
  open: boolean,
): Reading | undefined {
  const usual = isJump(rule.signal) ? baseline(rule.signal, normal) : 0
  if (usual === null) return undefined
  const { end } = window
  const reach = rule.ignoreNoise ? Math.max(end - STRETCH_MS / BUCKET_MS, window.earliest) : window.first
  let { first } = window
  let attempts = track.sum('attempts', first, end)
  while (attempts < rule.minAttempts && first > reach) attempts = track.sum('attempts', --first, end)

  const value = track.sum(share, first, end) / attempts - usual
  const stretched = { first, end, earliest: reach }
  if (value > rule.threshold && attempts >= rule.minAttempts) {
    const tolerated = usual + rule.threshold / 2
    if (!rule.ignoreNoise || beyondChance(track, share, stretched, tolerated)) return { verdict: 'breach', value }
  }
  // A spent quota makes the retry rate fall in a total outage, so a low one proves nothing by itself.
  const unwell =
    value > rule.threshold * (1 - HYSTERESIS) ||
    (open && share === 'retries' && stillFails(track, stretched, normal, Math.min(rule.threshold, FAILING_MARGIN)))
  return { verdict: unwell ? 'unwell' : 'healthy', value }
}

/** Tries ever longer windows: a busy series proves its case in seconds, a quiet one in minutes. */
function beyondChance(track: TimeSeries, share: Share, { first, end, earliest }: Window, tolerated: number): boolean {
  for (let from = first; ; from = Math.max(earliest, from - Math.ceil((end - from) / 2))) {
    const unlikely = surprise(track.sum(share, from, end), track.sum('attempts', from, end), tolerated)
    if (unlikely >= SURPRISE_NEEDED) return true
    if (from <= earliest) return false
  }
}

/** The quota of a series that is always flaky wanders up and down by itself. */
function failsAsUsual(track: TimeSeries, { first, end }: Window, normal: Normal | undefined): boolean {
  if (!normal || normal.errors < FLAKY || normal.errors > WORST_NORMAL) return false
  return track.sum('errors', first, end) <= 2 * normal.errors * track.sum('attempts', first, end)
}

function stillFails(track: TimeSeries, { first, end }: Window, normal: Normal | undefined, margin: number): boolean {
  const tolerated = Math.min(normal?.errors ?? 0, WORST_NORMAL) + margin
  const errors = track.sum('errors', first, end)
  return errors > tolerated * track.sum('attempts', first, end) || track.sum('stop:quota', first, end) > 0
}
