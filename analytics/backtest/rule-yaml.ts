import { stringify } from 'yaml'
import { builtInName, type Rule, toRule } from '../../alerting/rules.ts'
import type { RuleView } from '../../alerting/schema.ts'
import { ruleView } from '../../alerting/view.ts'
import { clip } from '../../model/words.ts'

export const UNNAMED = 'draft'

/**
 * A rule in the file replaces its namesake. That is meant only where both are about the same series, so any other
 * draft gets a name that says what it is about, and that no rule has.
 */
export function withOwnName(draft: Rule, rules: readonly Rule[]): Rule {
  const scopeOf = ({ signal, filter, perOperation }: Rule): string => JSON.stringify([signal, filter, perOperation])
  const namesake = rules.find(({ name }) => name === draft.name)
  if (draft.name !== UNNAMED && (!namesake || scopeOf(namesake) === scopeOf(draft))) return draft
  const parts = [builtInName(draft.signal), ...Object.values(draft.filter)]
  const base = clip(parts.filter(Boolean).join('-'), 190)
  let name = base
  for (let count = 2; rules.some((rule) => rule.name === name); count++) name = `${base}-${count}`
  return { ...draft, name }
}

/** The keys that the rule needs: those that would default to something else, and those that people look for. */
export function ruleYaml(rule: Rule): string {
  const { builtIn, description, channels, namesChannels, ...fields } = ruleView(rule)
  const { name, signal, threshold, windowMs: window } = rule
  const usual = ruleView(toRule({ name, signal }))
  const minAttempts = rule.minAttempts === usual.minAttempts ? undefined : rule.minAttempts
  const implied = {
    ...ruleView(toRule({ name, signal, threshold, window, minAttempts })),
    minAttempts: usual.minAttempts,
  }
  const always = ['name', 'signal', 'threshold', 'window']
  const needed = Object.entries(fields).filter(
    ([key, value]) => always.includes(key) || value !== implied[key as keyof RuleView],
  )
  const rules = [{ ...Object.fromEntries(needed), channels: rule.channels }]
  return stringify({ rules }).replaceAll('${', () => '$${')
}
