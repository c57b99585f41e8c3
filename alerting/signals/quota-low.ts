import { LOW_QUOTA } from '../../model/figures.ts'
import { formatPercent } from '../../model/numbers.ts'
import { WORST_NORMAL } from '../normal.ts'
import { HYSTERESIS, type SignalDefinition, type Window } from './signal.ts'

const FLAKY = 0.02
/** Time series hold the level to this precision. */
const ROUNDING = 0.0001

/** The quota of a series that is always flaky wanders up and down by itself. */
function failsAsUsual({ figures, first, end, normalBefore }: Window): boolean {
  const normal = normalBefore(first)
  if (!normal || normal.errors < FLAKY || normal.errors > WORST_NORMAL) return false
  return figures.sum('errors', first, end) <= 2 * normal.errors * figures.sum('attempts', first, end)
}

export const quotaLow: SignalDefinition<'quota_low'> = {
  name: 'quota_low',
  label: 'Quota low',
  headline: 'Retry quota low on calls',
  gravity: 10,
  defaults: { threshold: LOW_QUOTA, minAttempts: 1, ignoreNoise: true, severity: 'warning' },
  reason: 'Successes refill a quota, so it only falls by half when retries keep failing.',
  unit: 'share',
  format: formatPercent,
  direction: -1,
  columns: ['quotaLevel'],
  sign: (threshold) => ({ quotaBelow: threshold + ROUNDING }),
  read(window, { threshold, minAttempts, ignoreNoise }) {
    const { figures, first, end } = window
    const value = figures.lowestQuota(first, end)
    if (value === null) return undefined
    const low = (value < threshold || value === 0) && figures.sum('attempts', first, end) >= minAttempts
    if (low && !(ignoreNoise && failsAsUsual(window))) return { verdict: 'breach', value }
    return { verdict: value < threshold + (1 - threshold) * HYSTERESIS ? 'unwell' : 'healthy', value }
  },
  condition: ({ threshold }, window) => `Less than ${formatPercent(threshold)} of the retry quota is left ${window}`,
  summary: (value) => `the retry quota is down to ${formatPercent(value)}`,
}
