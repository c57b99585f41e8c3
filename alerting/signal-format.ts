import { type Formatter, formatCount, formatPercent } from '../model/numbers.ts'
import type { Signal } from './schema.ts'

/** The unit of a signal's values and thresholds. */
export function signalFormat(signal: Signal): Formatter {
  return signal === 'quota_exhausted' ? formatCount : formatPercent
}
