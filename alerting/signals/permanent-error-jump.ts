import { formatPercent } from '../../model/numbers.ts'
import { pointsAboveNormal, shareSignal } from './share.ts'
import type { SignalDefinition } from './signal.ts'

export const permanentErrorJump: SignalDefinition<'permanent_error_jump'> = {
  name: 'permanent_error_jump',
  label: 'Jump in permanent errors',
  headline: 'Permanent errors on calls',
  gravity: 20,
  defaults: { threshold: 0.25, minAttempts: 20, ignoreNoise: true, severity: 'warning' },
  reason: 'An expired credential fails nearly every call. The usual 404s are part of the normal.',
  aboutPermanentErrors: true,
  ...shareSignal({
    share: 'class:permanent',
    jump: true,
    words: (rise) => `The share of permanent errors is ${pointsAboveNormal(rise)}`,
  }),
  summary: (value, _, usual) =>
    `permanent errors jumped from ${formatPercent(usual)} to ${formatPercent(usual + value)} of attempts`,
}
