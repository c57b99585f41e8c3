import { formatPercent } from '../../model/numbers.ts'
import { pointsAboveNormal, shareSignal } from './share.ts'
import type { SignalDefinition } from './signal.ts'

export const retryRateJump: SignalDefinition<'retry_rate_jump'> = {
  name: 'retry_rate_jump',
  label: 'Jump in retry rate',
  headline: 'Rising retries on calls',
  gravity: 30,
  defaults: { threshold: 0.1, minAttempts: 20, ignoreNoise: true, severity: 'critical' },
  reason: 'Ten points catch a usually clean series early, and let one that is always a little flaky be.',
  ...shareSignal({ share: 'retries', jump: true, words: (rise) => `The retry rate is ${pointsAboveNormal(rise)}` }),
  summary: (value, _, usual) => `the retry rate jumped from ${formatPercent(usual)} to ${formatPercent(usual + value)}`,
}
