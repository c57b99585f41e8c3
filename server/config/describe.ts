import { ruleView } from '../../alerting/view.ts'
import { ruleDescription } from '../../alerting/words.ts'
import type { Config } from '../../analytics/config.ts'
import { countOf } from '../../model/numbers.ts'
import { stringifyDuration } from '../../model/time.ts'

/** What a configuration will do, in words and without its secrets. */
export function describeConfig({ rules, channels, evaluationIntervalMs }: Config): string {
  const ruleLines = rules.flatMap((rule) => {
    const { name, severity, builtIn, channels: names } = ruleView(rule, channels)
    const filters = Object.entries(rule.filter).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${value}`,
    )
    const traits = [severity, ...(builtIn ? ['built in'] : []), ...filters].join(', ')
    const description = ruleDescription({ ...rule, reason: undefined })
    return [`  ${name} (${traits}) → ${names.join(', ') || 'no channel'}`, `    ${description}`]
  })
  return [
    `${countOf(channels.length, 'channel')}${channels.length > 0 ? ':' : '. Alerts show only in the dashboard and the API.'}`,
    ...channels.map(({ name, type }) => `  ${name} (${type})`),
    `${countOf(rules.length, 'rule')}, evaluated every ${stringifyDuration(evaluationIntervalMs)}:`,
    ...ruleLines,
  ].join('\n')
}
