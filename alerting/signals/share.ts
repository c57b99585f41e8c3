import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { formatPercent } from '../../model/numbers.ts'
import { surprise } from '../../model/surprise.ts'
import { stringifyDuration } from '../../model/time.ts'
import { type Share, WORST_NORMAL } from '../normal.ts'
import { HYSTERESIS, type Limits, type Reading, type SignalDefinition, STRETCH_MS, type Window } from './signal.ts'

/** e^-14 is under one in a million. */
const SURPRISE_TO_BREACH = 14
/** e^-3 is one in twenty. A mistake here only holds a page back until the next failure. */
const SURPRISE_TO_EASE = 3
/** Attempts "still fail" while errors are this far above their normal. */
export const FAILING_MARGIN = 0.1

interface ShareSignal {
  share: Share
  /** Whether the value is the rise above the series' normal. */
  jump: boolean
  /** Such as `More than 25% of attempts are retries`, given `25%`. */
  words(threshold: string): string
}

type ShareParts = Pick<
  SignalDefinition,
  'unit' | 'format' | 'direction' | 'columns' | 'sign' | 'read' | 'baseline' | 'condition'
>

/** What the signals have in common that measure a share of the attempts. */
export function shareSignal(signal: ShareSignal): ShareParts {
  const { share, jump, words } = signal
  return {
    unit: 'share',
    format: formatPercent,
    direction: 1,
    columns: share === 'retries' ? [share, 'stop:quota'] : [share],
    sign: (threshold) => ({ count: share, shareAbove: threshold }),
    read: (window, limits) => readShare(signal, window, limits),
    ...(jump && { baseline: (normal) => normal[share] }),
    condition: ({ threshold, ignoreNoise }, window) => {
      const stretch = ignoreNoise ? ` (up to ${stringifyDuration(STRETCH_MS)} on a quiet series)` : ''
      return `${words(formatPercent(threshold))} ${window}${stretch}`
    },
  }
}

/** Such as `more than 10 points above its normal`, given `10%`. */
export function pointsAboveNormal(threshold: string): string {
  return `more than ${threshold.slice(0, -1)} points above its normal`
}

function readShare({ share, jump }: ShareSignal, window: Window, limits: Limits): Reading | undefined {
  const { figures, end } = window
  const { threshold, minAttempts, ignoreNoise } = limits
  const reach = ignoreNoise ? Math.max(end - STRETCH_MS / BUCKET_MS, window.earliest) : window.first
  let { first } = window
  let attempts = figures.sum('attempts', first, end)
  while (attempts < minAttempts && first > reach) attempts = figures.sum('attempts', --first, end)

  const normal = jump ? window.normalBefore(first) : undefined
  const usual = jump ? normal?.[share] : 0
  if (usual === undefined) return undefined
  const value = figures.sum(share, first, end) / attempts - usual
  const tolerated = usual + threshold / 2
  const breach =
    value > threshold &&
    attempts >= minAttempts &&
    (!ignoreNoise || isBeyondChance({ ...window, first, earliest: reach }, share, tolerated))
  if (!breach && !window.hasAlert) return { verdict: 'healthy', value }

  // A spent quota makes the retry rate fall in a total outage, so a low one proves nothing by itself.
  const failsSince = (slot: number): boolean =>
    share === 'retries' && stillFails({ ...window, first: slot }, Math.min(threshold, FAILING_MARGIN))
  if (!breach && value <= threshold * (1 - HYSTERESIS) && !failsSince(first)) return { verdict: 'healthy', value }
  const isHealthySince = (slot: number): boolean =>
    figures.sum(share, slot, end) <= (usual + threshold) * figures.sum('attempts', slot, end) && !failsSince(slot)
  // A quiet series' window is stretched, and may reach back into the end of an outage.
  const isBehind = !breach && first < window.first && isHealthySince(window.first)
  // Retries may have stopped long before the errors did.
  const easing =
    isBehind || (ignoreNoise && hasEased({ ...window, first }, share === 'retries' ? 'errors' : share, isHealthySince))
  return { verdict: breach ? 'breach' : 'unwell', value, normal, easing }
}

/** Tries ever longer windows: a busy series proves its case in seconds, a quiet one in minutes. */
function isBeyondChance({ figures, first, end, earliest }: Window, share: Share, tolerated: number): boolean {
  for (let from = first; ; from = Math.max(earliest, from - Math.ceil((end - from) / 2))) {
    const unlikely = surprise(figures.sum(share, from, end), figures.sum('attempts', from, end), tolerated)
    if (unlikely >= SURPRISE_TO_BREACH) return true
    if (from <= earliest) return false
  }
}

/** Whether the window's newest slots are healthy, and too good to be like the rest. The last alone may be partial. */
function hasEased({ figures, first, end }: Window, share: Share, isHealthySince: (slot: number) => boolean): boolean {
  for (let from = end - 2; from > first; from--) {
    const [hits, attempts] = [figures.sum(share, from, end), figures.sum('attempts', from, end)]
    const before = figures.sum(share, first, from) / figures.sum('attempts', first, from)
    if (surprise(attempts - hits, attempts, 1 - before) >= SURPRISE_TO_EASE && isHealthySince(from)) return true
  }
  return false
}

export function stillFails({ figures, first, end, normalBefore }: Window, margin: number): boolean {
  const tolerated = Math.min(normalBefore(first)?.errors ?? 0, WORST_NORMAL) + margin
  return (
    figures.sum('errors', first, end) > tolerated * figures.sum('attempts', first, end) ||
    figures.sum('stop:quota', first, end) > 0
  )
}
