import { formatPercent } from '../../model/numbers.ts'
import { shareSignal } from './share.ts'
import type { SignalDefinition } from './signal.ts'

export const errorRate: SignalDefinition<'error_rate'> = {
  name: 'error_rate',
  label: 'Error rate',
  headline: 'Failing calls',
  gravity: 60,
  defaults: { threshold: 0.25, minAttempts: 20, ignoreNoise: true, severity: 'critical' },
  reason: 'It matches the retry rate that such errors cause, and still fires when a quota has stopped the retries.',
  ...shareSignal({
    share: 'errors',
    jump: false,
    words: (share) => `More than ${share} of attempts fail, permanent errors and aborts aside,`,
  }),
  summary: (value, threshold) => `${formatPercent(value)} of attempts fail (threshold ${formatPercent(threshold)})`,
}
