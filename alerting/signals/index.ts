import { errorRate } from './error-rate.ts'
import { permanentErrorJump } from './permanent-error-jump.ts'
import { quotaExhausted } from './quota-exhausted.ts'
import { quotaLow } from './quota-low.ts'
import { retryRate } from './retry-rate.ts'
import { retryRateJump } from './retry-rate-jump.ts'
import type { SignalDefinition } from './signal.ts'

const DEFINITIONS = [retryRate, retryRateJump, errorRate, permanentErrorJump, quotaLow, quotaExhausted]

export type Signal = (typeof DEFINITIONS)[number]['name']

export const SIGNALS = DEFINITIONS.map(({ name }) => name)

const BY_NAME = Object.fromEntries(DEFINITIONS.map((definition) => [definition.name, definition]))

export function signalOf(name: Signal): SignalDefinition<Signal> {
  return BY_NAME[name] as SignalDefinition<Signal>
}
