import { countOf, formatCount } from '../../model/numbers.ts'
import { FAILING_MARGIN, stillFails } from './share.ts'
import type { SignalDefinition } from './signal.ts'

export const quotaExhausted: SignalDefinition<'quota_exhausted'> = {
  name: 'quota_exhausted',
  label: 'Quota exhausted',
  headline: 'Retry quota exhausted on calls',
  gravity: 50,
  defaults: { threshold: 1, minAttempts: 1, ignoreNoise: false, severity: 'critical' },
  reason: 'One call that was refused its retry shows that the quota is spent.',
  unit: 'calls',
  format: formatCount,
  direction: 1,
  columns: ['stop:quota'],
  sign: () => ({ count: 'stop:quota', shareAbove: 0 }),
  read(window, { threshold, minAttempts }) {
    const { figures, first, end, hasAlert } = window
    const value = figures.sum('stop:quota', first, end)
    const enough = figures.sum('attempts', first, end) >= minAttempts
    if (enough && value > 0 && value >= threshold) return { verdict: 'breach', value }
    return { verdict: hasAlert && stillFails(window, FAILING_MARGIN) ? 'unwell' : 'healthy', value }
  },
  condition: ({ threshold }, window) =>
    `The retry quota stops at least ${countOf(Math.max(threshold, 1), 'call')} ${window}`,
  summary: (value) => `the retry quota is exhausted, and ${countOf(value, 'call')} went without a retry`,
}
