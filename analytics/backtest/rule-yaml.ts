import { stringify } from 'yaml'
import { type Rule, toRule } from '../../alerting/rules.ts'
import type { RuleView } from '../../alerting/schema.ts'
import { ruleView } from '../../alerting/view.ts'

/** The keys that the rule needs: those that would default to something else, and those that people look for. */
export function ruleYaml(rule: Rule, keepBuiltIn: boolean): string {
  const { builtIn, description, channels, ...fields } = ruleView(rule, [])
  const { name, signal, threshold, windowMs: window } = rule
  const usual = ruleView(toRule({ name, signal }), [])
  const minAttempts = rule.minAttempts === usual.minAttempts ? undefined : rule.minAttempts
  const implied = {
    ...ruleView(toRule({ name, signal, threshold, window, minAttempts }), []),
    minAttempts: usual.minAttempts,
  }
  const always = ['name', 'signal', 'threshold', 'window']
  const needed = Object.entries(fields).filter(
    ([key, value]) => always.includes(key) || value !== implied[key as keyof RuleView],
  )
  const rules = [{ ...Object.fromEntries(needed), channels: rule.channels }]
  return stringify({ builtInRules: keepBuiltIn || undefined, rules }).replaceAll('${', () => '$${')
}
