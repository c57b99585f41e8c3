import { z } from 'zod'
import { channelFields } from '../../alerting/notifications/channels/index.ts'
import { BUILT_IN_RULES, checkThreshold, ruleFields, toRule } from '../../alerting/rules.ts'
import type { Config } from '../../analytics/config.ts'
import { findingsSettingsSchema } from '../../analytics/findings/settings.ts'
import { durationField, flagField, nameField, urlField } from '../../model/config-fields.ts'

const patternsField = z.array(nameField).min(1, 'must not be empty').max(1000)

const teamFields = z.strictObject({
  name: nameField,
  services: patternsField,
  channels: z.array(nameField).default([]),
})

const dependencyFields = z.strictObject({ name: nameField, hosts: patternsField })

const fileFields = z.strictObject({
  evaluationInterval: durationField(100, 5 * 60_000).optional(),
  publicUrl: urlField.optional(),
  traceUrl: urlField.refine((url) => url.includes('{traceId}'), 'must contain {traceId}').optional(),
  channels: z.array(channelFields).max(1000).nullish(),
  teams: z.array(teamFields).max(500).nullish(),
  dependencies: z.array(dependencyFields).max(1000).nullish(),
  rules: z.array(ruleFields.superRefine(checkThreshold)).max(200).nullish(),
  builtInRules: flagField.optional(),
  findings: findingsSettingsSchema.nullish(),
})

function checkNames(file: z.infer<typeof fileFields>, context: z.RefinementCtx): void {
  for (const list of ['channels', 'rules', 'teams', 'dependencies'] as const) {
    const names = file[list]?.map(({ name }) => name) ?? []
    for (const [index, name] of names.entries()) {
      if (names.indexOf(name) === index) continue
      context.addIssue({ code: 'custom', path: [list, index, 'name'], message: `"${name}" is used twice` })
    }
  }
  for (const list of ['rules', 'teams'] as const) {
    for (const [index, { channels }] of (file[list] ?? []).entries()) {
      for (const [at, name] of (channels ?? []).entries()) {
        if (file.channels?.some((channel) => channel.name === name)) continue
        const message = `there is no channel named "${name}"`
        context.addIssue({ code: 'custom', path: [list, index, 'channels', at], message })
      }
    }
  }
}

export const configSchema = fileFields.superRefine(checkNames).transform((file): Config => {
  const own = file.rules?.map(toRule) ?? []
  const builtIn = file.builtInRules === false ? [] : BUILT_IN_RULES
  return {
    evaluationIntervalMs: file.evaluationInterval ?? 5000,
    publicUrl: file.publicUrl?.replace(/\/+$/, ''),
    traceUrl: file.traceUrl,
    channels: file.channels ?? [],
    teams: file.teams ?? [],
    dependencies: file.dependencies ?? [],
    rules: [...builtIn.filter((rule) => !own.some(({ name }) => name === rule.name)), ...own],
    findings: file.findings ?? { mute: [] },
  }
})
