import { z } from 'zod'
import { edgeFields, optionalSeriesFields, rangeFields, timeSchema } from '../model/schema.ts'
import { SIGNALS } from './signals/index.ts'

export const SEVERITIES = ['critical', 'warning'] as const
export type Severity = (typeof SEVERITIES)[number]

export const ALERT_STATES = ['pending', 'firing', 'resolved'] as const

const originSchema = z.object({
  dependency: z.string(),
  service: z.string().nullable().describe('The service that answers there, if it is known.'),
})
export type Origin = z.infer<typeof originSchema>

export const alertSchema = z
  .object({
    id: z.string(),
    rule: z.string(),
    signal: z.enum(SIGNALS),
    severity: z.enum(SEVERITIES),
    state: z.enum(ALERT_STATES),
    ...edgeFields,
    operation: z.string().nullable().describe('Null unless the rule is per operation.'),
    team: z.string().nullable().describe('The team that owns the calling service now.'),
    value: z
      .number()
      .describe('At the last breach: a share from 0 to 1, its rise for the jump signals, calls for quota_exhausted.'),
    worstValue: z.number().describe('The worst value so far, which the summary gives.'),
    threshold: z.number(),
    normal: z.number().nullable().describe("The series' usual share, for the two jump signals."),
    summary: z.string().describe('One sentence: what and where.'),
    leadingError: z.string().nullable().describe('The commonest error of its latest breach.'),
    startsAt: timeSchema.describe('When the rule was first breached.'),
    firedAt: timeSchema.nullable(),
    endsAt: timeSchema.nullable(),
    resolution: z.enum(['recovered', 'no_data', 'rule_removed']).nullable(),
    noData: z.boolean().describe('The series has gone quiet, so its health is unknown.'),
    silencedBy: z.array(z.string()).describe('IDs of the silences that cover it now.'),
    incidentId: z.string().nullable().describe('Null while pending.'),
    origin: originSchema.nullable().describe("The dependency that its incident's alerts point to."),
    past: z.boolean().describe('It was over by the time that Retrylens could know, so it paged nobody.'),
    note: z.string().nullable().describe('Why it is only a warning, or whose wrong clock was corrected for.'),
  })
  .meta({ id: 'Alert' })
export type Alert = z.infer<typeof alertSchema>

export const alertListSchema = z.object({
  alerts: z.array(alertSchema).describe('Firing and pending ones, worst first; then resolved ones, newest first.'),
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
    channels: z.array(z.string()).describe('Names of the channels that it can go to.'),
    namesChannels: z.boolean().describe('If not, each alert goes to its team and to the channels of no team.'),
    builtIn: z.boolean(),
    description: z.string().describe('The condition in words and, for a built-in rule, the reason for it.'),
  })
  .meta({ id: 'Rule' })
export type RuleView = z.infer<typeof ruleSchema>

const channelSchema = z.object({
  name: z.string(),
  type: z.string().describe('As in the configuration file.'),
  teams: z.array(z.string()).describe('The teams that name it. With none, it gets every alert.'),
  pending: z.number().describe('Notifications that wait for delivery.'),
  dropped: z.number().describe('Notifications that were given up in the last 24 hours.'),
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

const atMost = (length: number): z.ZodString =>
  z.string('must be text').max(length, `must be at most ${length} characters`)

const label = atMost(1000).optional()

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
  matchers: matchersSchema.describe('At least one. An alert must match them all. In a name, * stands for any text.'),
  comment: atMost(2000).trim().min(1, 'must not be empty'),
  createdBy: atMost(200).optional(),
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
    matches: z.number().describe('How many open alerts it covers now.'),
    hint: z.string().nullable().describe('Why it may not match what was meant.'),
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
export type DraftRule = Pick<RuleView, 'signal'> & Partial<Omit<RuleView, 'builtIn' | 'description' | 'namesChannels'>>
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
  replaces: z.boolean().describe('Whether it takes the place of a rule of its name. Otherwise it adds to the rules.'),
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
