import { z } from 'zod'
import { edgeFields, optionalSeriesFields, rangeFields, timeSchema } from '../model/schema.ts'

export const SIGNALS = [
  'retry_rate',
  'retry_rate_jump',
  'error_rate',
  'permanent_error_jump',
  'quota_low',
  'quota_exhausted',
] as const
export type Signal = (typeof SIGNALS)[number]

export const SEVERITIES = ['critical', 'warning'] as const
export type Severity = (typeof SEVERITIES)[number]

export const ALERT_STATES = ['pending', 'firing', 'resolved'] as const

export const alertSchema = z
  .object({
    id: z.string(),
    rule: z.string(),
    signal: z.enum(SIGNALS),
    severity: z.enum(SEVERITIES),
    state: z.enum(ALERT_STATES),
    ...edgeFields,
    operation: z.string().nullable().describe('Null unless the rule is per operation.'),
    value: z
      .number()
      .describe('At the last breach: a share from 0 to 1, its rise for the jump signals, calls for quota_exhausted.'),
    worstValue: z.number(),
    threshold: z.number(),
    normal: z.number().nullable().describe("The series' usual share, for the two jump signals."),
    summary: z.string().describe('One sentence: what and where.'),
    leadingError: z.string().nullable(),
    startsAt: timeSchema.describe('When the rule was first breached.'),
    firedAt: timeSchema.nullable(),
    endsAt: timeSchema.nullable(),
    resolution: z.enum(['recovered', 'no_data', 'rule_removed']).nullable(),
    noData: z.boolean().describe('The series has gone quiet, so its health is unknown.'),
    silencedBy: z.array(z.string()).describe('IDs of the silences that cover it now.'),
    incidentId: z.string().nullable().describe('Null while pending.'),
  })
  .meta({ id: 'Alert' })
export type Alert = z.infer<typeof alertSchema>

export const alertListSchema = z.object({
  alerts: z.array(alertSchema).describe('Firing, then pending, then resolved; newest first in each.'),
  truncated: z.boolean(),
})
export type AlertList = z.infer<typeof alertListSchema>

const ruleSchema = z
  .object({
    name: z.string(),
    signal: z.enum(SIGNALS),
    threshold: z.number(),
    window: z.string(),
    for: z.string(),
    hold: z.string(),
    noDataAfter: z.string(),
    minAttempts: z.number(),
    ignoreNoise: z.boolean().optional().describe('Also demands that the breach is too large to be chance.'),
    severity: z.enum(SEVERITIES),
    ...optionalSeriesFields,
    perOperation: z.boolean(),
    channels: z.array(z.string()).describe('Names of the channels that it goes to.'),
    builtIn: z.boolean(),
    description: z.string().describe('The condition in words and, for a built-in rule, the reason for it.'),
  })
  .meta({ id: 'Rule' })
export type RuleView = z.infer<typeof ruleSchema>

export const CHANNEL_TYPES = ['webhook', 'slack', 'pagerduty', 'alertmanager'] as const

const channelSchema = z.object({
  name: z.string(),
  type: z.enum(CHANNEL_TYPES),
  pending: z.number().describe('Notifications that wait for delivery.'),
  lastDeliveredAt: timeSchema.nullable(),
  lastError: z.string().nullable().describe('Why the newest delivery that was tried has not arrived.'),
})
export type ChannelView = z.infer<typeof channelSchema>

const evaluatorHealthSchema = z.object({
  state: z.enum(['starting', 'ok', 'failing', 'stalled']),
  interval: z.string(),
  lastSuccessAt: timeSchema.nullable(),
  lastError: z.string().nullable(),
  configError: z.string().nullable().describe('Why the last reload was refused; the file before it is in force.'),
})
export type EvaluatorHealth = z.infer<typeof evaluatorHealthSchema>

export const ruleListSchema = z.object({
  rules: z.array(ruleSchema),
  channels: z.array(channelSchema),
  evaluator: evaluatorHealthSchema,
})
export type RuleList = z.infer<typeof ruleListSchema>

const label = z.string().max(1000).optional()

const matchersSchema = z.strictObject({
  rule: label,
  signal: z.enum(SIGNALS).optional(),
  severity: z.enum(SEVERITIES).optional(),
  environment: label,
  service: label,
  dependency: label,
  operation: label,
})
export type Matchers = z.infer<typeof matchersSchema>

export const newSilenceSchema = z.strictObject({
  matchers: matchersSchema.describe('At least one. An alert must equal them all.'),
  comment: z.string().trim().min(1).max(2000),
  createdBy: z.string().max(200).optional(),
  duration: z.string().optional().describe('Such as 2h. Give this or endsAt.'),
  endsAt: z.iso.datetime({ offset: true }).optional(),
})
export type NewSilence = z.infer<typeof newSilenceSchema>

export const silenceSchema = z
  .object({
    id: z.string(),
    matchers: matchersSchema,
    comment: z.string(),
    createdBy: z.string(),
    startsAt: timeSchema,
    endsAt: timeSchema,
    state: z.enum(['active', 'expired']),
  })
  .meta({ id: 'Silence' })
export type Silence = z.infer<typeof silenceSchema>

export const silenceListSchema = z.object({ silences: z.array(silenceSchema) })
export type SilenceList = z.infer<typeof silenceListSchema>

export const testResultSchema = z.object({
  channel: z.string(),
  delivered: z.boolean(),
  error: z.string().nullable(),
})
export type TestResult = z.infer<typeof testResultSchema>

/** A rule as the YAML file has it. Whatever is left out takes its default. */
export type DraftRule = Pick<RuleView, 'signal'> & Partial<Omit<RuleView, 'builtIn' | 'description'>>
export interface BacktestRequest {
  rule: DraftRule
  /** Default: the last 24 hours. */
  from?: string
  to?: string
}

export const backtestSchema = z.object({
  ...rangeFields,
  rule: ruleSchema,
  yaml: z.string().describe('The rule, to paste into the configuration file.'),
  alerts: z.array(alertSchema).describe('What would have fired, oldest first.'),
  truncated: z.boolean(),
  incidents: z.array(
    z.object({
      id: z.string(),
      title: z.string(),
      alertedAt: timeSchema.describe('When its first real alert fired.'),
      wouldFireAt: timeSchema.nullable().describe('Null if the draft would have missed it.'),
      soonerByMs: z.number().nullable().describe('Negative if the draft is later.'),
    }),
  ),
  alertsOutsideIncidents: z.number(),
  series: z
    .array(
      z.object({
        ...edgeFields,
        operation: z.string().nullable(),
        points: z.array(z.object({ time: timeSchema, value: z.number().nullable() })),
      }),
    )
    .describe('The signal of the ten worst series, in the unit of the threshold, on shared times.'),
})
export type Backtest = z.infer<typeof backtestSchema>
