import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { z } from 'zod'
import { durationField, flagField, nameField, numberField, shareField, textField } from '../model/config-fields.ts'
import type { SeriesFilter } from '../model/series.ts'
import { inFilter, type Series } from '../model/series.ts'
import { ceilTo, HOUR_MS, MINUTE_MS } from '../model/time.ts'
import type { Channel } from './notifications/channel-config.ts'
import { SEVERITIES, type Severity, SIGNALS, type Signal } from './schema.ts'

export interface Rule {
  name: string
  signal: Signal
  threshold: number
  windowMs: number
  forMs: number
  holdMs: number
  noDataMs: number
  minAttempts: number
  ignoreNoise: boolean
  severity: Severity
  filter: SeriesFilter
  perOperation: boolean
  /** Undefined for every channel. */
  channels: string[] | undefined
  /** Why a built-in rule has its threshold. */
  reason?: string
}

const HOLD_MS = 2 * MINUTE_MS

interface Defaults {
  threshold: number
  minAttempts: number
  severity: Severity
  reason: string
}

const DEFAULTS: Record<Signal, Defaults> = {
  retry_rate: {
    threshold: 0.25,
    minAttempts: 20,
    severity: 'critical',
    reason: 'At 25% a dependency carries a third more load than its callers need. Merely flaky ones stay well below.',
  },
  retry_rate_jump: {
    threshold: 0.1,
    minAttempts: 20,
    severity: 'critical',
    reason: 'Ten points catch a usually clean series early, and let one that is always a little flaky be.',
  },
  error_rate: {
    threshold: 0.25,
    minAttempts: 20,
    severity: 'critical',
    reason: 'It matches the retry rate that such errors cause, and still fires when a quota has stopped the retries.',
  },
  permanent_error_jump: {
    threshold: 0.25,
    minAttempts: 20,
    severity: 'warning',
    reason: 'An expired credential fails nearly every call. The usual 404s are part of the normal.',
  },
  quota_low: {
    threshold: 0.5,
    minAttempts: 1,
    severity: 'warning',
    reason: 'Successes refill a quota, so it only falls by half when retries keep failing.',
  },
  quota_exhausted: {
    threshold: 1,
    minAttempts: 1,
    severity: 'critical',
    reason: 'One call that was refused its retry shows that the quota is spent.',
  },
}

export const ruleFields = z.strictObject({
  name: nameField,
  signal: z.enum(SIGNALS),
  threshold: shareField.optional(),
  window: durationField(1000, HOUR_MS).optional(),
  for: durationField(0, 24 * HOUR_MS).optional(),
  hold: durationField(0, 24 * HOUR_MS).optional(),
  noDataAfter: durationField(1000, 7 * 24 * HOUR_MS).optional(),
  minAttempts: numberField.pipe(z.int().min(0)).optional(),
  ignoreNoise: flagField.optional(),
  severity: z.enum(SEVERITIES).optional(),
  environment: textField.optional(),
  service: textField.optional(),
  dependency: textField.optional(),
  operation: textField.optional(),
  perOperation: flagField.optional(),
  channels: z.array(nameField).optional(),
})
type RuleFields = z.infer<typeof ruleFields>

export function checkThreshold({ signal, threshold }: RuleFields, context: z.RefinementCtx): void {
  if (signal === 'quota_exhausted' || threshold === undefined || threshold < 1) return
  const message = `must be a share below 1, such as 0.2 or 20%, for ${signal}`
  context.addIssue({ code: 'custom', path: ['threshold'], message })
}

export function toRule(fields: RuleFields): Rule {
  const defaults = DEFAULTS[fields.signal]
  const { environment, service, dependency, operation } = fields
  // Figures come in whole buckets.
  const windowMs = ceilTo(fields.window ?? 30_000, BUCKET_MS)
  return {
    name: fields.name,
    signal: fields.signal,
    threshold: fields.threshold ?? defaults.threshold,
    windowMs,
    forMs: fields.for ?? 0,
    holdMs: fields.hold ?? Math.min(fields.window ?? HOLD_MS, HOLD_MS),
    noDataMs: fields.noDataAfter ?? 15 * MINUTE_MS,
    minAttempts: fields.minAttempts ?? defaults.minAttempts,
    // Whoever sets a minimum of traffic has said how much evidence is enough.
    ignoreNoise: fields.ignoreNoise ?? (fields.minAttempts === undefined && fields.signal !== 'quota_exhausted'),
    severity: fields.severity ?? defaults.severity,
    filter: { environment, service, dependency, operation },
    perOperation: fields.perOperation === true || operation !== undefined,
    channels: fields.channels,
  }
}

export const BUILT_IN_RULES: readonly Rule[] = SIGNALS.map((signal) => ({
  ...toRule({ name: signal.replaceAll('_', '-'), signal }),
  reason: DEFAULTS[signal].reason,
}))

export function watches(rule: Rule, place: Series): boolean {
  return rule.perOperation === (place.operation !== null) && inFilter(rule.filter, place)
}

/** A rule goes to every channel unless it names some. */
export function goesTo(channel: Channel, named: readonly string[] | undefined, severity: Severity): boolean {
  return (named?.includes(channel.name) ?? true) && (severity === 'critical' || channel.minSeverity === 'warning')
}
