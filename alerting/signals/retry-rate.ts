import { formatPercent } from '../../model/numbers.ts'
import { shareSignal } from './share.ts'
import type { SignalDefinition } from './signal.ts'

export const retryRate: SignalDefinition<'retry_rate'> = {
  name: 'retry_rate',
  label: 'Retry rate',
  headline: 'Retry storm on calls',
  gravity: 40,
  defaults: { threshold: 0.25, minAttempts: 20, ignoreNoise: true, severity: 'critical' },
  reason: 'At 25% a dependency carries a third more load than its callers need. Merely flaky ones stay well below.',
  ...shareSignal({ share: 'retries', jump: false, words: (share) => `More than ${share} of attempts are retries` }),
  summary: (value, threshold) =>
    `${formatPercent(value)} of attempts are retries (threshold ${formatPercent(threshold)})`,
}
