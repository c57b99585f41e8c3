import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { z } from 'zod'
import { durationField, flagField, nameField, numberField, shareField, textField } from '../model/config-fields.ts'
import { matchesSeries, type OperationSeries, type Series } from '../model/series.ts'
import { ceilTo, HOUR_MS, MINUTE_MS } from '../model/time.ts'
import { SEVERITIES, type Severity } from './schema.ts'
import { SIGNALS, type Signal, signalOf } from './signals/index.ts'
import type { Limits } from './signals/signal.ts'

export interface Rule extends Limits {
  name: string
  signal: Signal
  windowMs: number
  forMs: number
  holdMs: number
  noDataMs: number
  severity: Severity
  /** A pattern for each name. */
  filter: Partial<OperationSeries>
  perOperation: boolean
  /** Undefined unless the rule names its own. */
  channels: string[] | undefined
  builtIn: boolean
}

const HOLD_MS = 2 * MINUTE_MS
const WHOLE_NUMBER = 'must be a whole number, 0 or more'

export const ruleFields = z.strictObject({
  name: nameField,
  signal: z.enum(SIGNALS, `must be one of ${SIGNALS.join(', ')}`),
  threshold: shareField.optional(),
  window: durationField(1000, HOUR_MS).optional(),
  for: durationField(0, 24 * HOUR_MS).optional(),
  hold: durationField(0, 24 * HOUR_MS).optional(),
  noDataAfter: durationField(1000, 7 * 24 * HOUR_MS).optional(),
  minAttempts: numberField.pipe(z.int(WHOLE_NUMBER).min(0, WHOLE_NUMBER)).optional(),
  ignoreNoise: flagField.optional(),
  severity: z.enum(SEVERITIES, `must be one of ${SEVERITIES.join(', ')}`).optional(),
  environment: textField.optional(),
  service: textField.optional(),
  dependency: textField.optional(),
  operation: textField.optional(),
  perOperation: flagField.optional(),
  channels: z.array(nameField).optional(),
})
type RuleFields = z.infer<typeof ruleFields>

export function checkThreshold({ signal, threshold }: RuleFields, context: z.RefinementCtx): void {
  if (signalOf(signal).unit !== 'share' || threshold === undefined || threshold < 1) return
  const message = `must be a share below 1, such as 0.2 or 20%, for ${signal}`
  context.addIssue({ code: 'custom', path: ['threshold'], message })
}

export function toRule(fields: RuleFields): Rule {
  const { defaults } = signalOf(fields.signal)
  const { environment, service, dependency, operation } = fields
  return {
    name: fields.name,
    signal: fields.signal,
    threshold: fields.threshold ?? defaults.threshold,
    // Figures come in whole buckets.
    windowMs: ceilTo(fields.window ?? 30_000, BUCKET_MS),
    forMs: fields.for ?? 0,
    holdMs: fields.hold ?? Math.min(fields.window ?? HOLD_MS, HOLD_MS),
    noDataMs: fields.noDataAfter ?? 15 * MINUTE_MS,
    minAttempts: fields.minAttempts ?? defaults.minAttempts,
    // Whoever sets a minimum of traffic has said how much evidence is enough.
    ignoreNoise: fields.ignoreNoise ?? (fields.minAttempts === undefined && defaults.ignoreNoise),
    severity: fields.severity ?? defaults.severity,
    filter: { environment, service, dependency, operation },
    perOperation: fields.perOperation === true || operation !== undefined,
    channels: fields.channels,
    builtIn: false,
  }
}

export function builtInName(signal: string): string {
  return signal.replaceAll('_', '-')
}

export const BUILT_IN_RULES: readonly Rule[] = SIGNALS.map((signal) => ({
  ...toRule({ name: builtInName(signal), signal }),
  builtIn: true,
}))

export function appliesTo(rule: Rule, series: Series): boolean {
  return rule.perOperation === (series.operation !== null) && matchesSeries(rule.filter, series)
}

/** Nobody asked to be paged for a dependency that was never retried, unless a rule names it. */
export function severityOf(rule: Rule, { neverRetried }: { neverRetried?: boolean }): Severity {
  return neverRetried && rule.filter.dependency === undefined ? 'warning' : rule.severity
}
