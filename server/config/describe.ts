import { commonChannels } from '../../alerting/routing.ts'
import { ruleView } from '../../alerting/view.ts'
import { ruleDescription } from '../../alerting/words.ts'
import type { Config } from '../../analytics/config.ts'
import { countOf } from '../../model/numbers.ts'
import { stringifyDuration } from '../../model/time.ts'

/** What a configuration will do, in words and without its secrets. */
export function describeConfig(config: Config): string {
  const { rules, channels, teams, dependencies, evaluationIntervalMs } = config
  const common = commonChannels(config)
  const ruleLines = rules.flatMap((rule) => {
    const { name, severity, builtIn, channels: names } = ruleView(rule, config)
    const filters = Object.entries(rule.filter).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${value}`,
    )
    const traits = [severity, ...(builtIn ? ['built in'] : []), ...filters].join(', ')
    const description = ruleDescription({ ...rule, builtIn: false })
    const byTeam = teams.length > 0 && rule.channels === undefined
    const to = byTeam ? ['the owning team', ...names.filter((one) => common.includes(one))] : names
    return [`  ${name} (${traits}) → ${to.join(', ') || 'no channel'}`, `    ${description}`]
  })
  return [
    `${countOf(channels.length, 'channel')}${channels.length > 0 ? ':' : '. Alerts show only in the dashboard and the API.'}`,
    ...channels.map(({ name, type }) => `  ${name} (${type})`),
    ...(teams.length > 0 ? [`${countOf(teams.length, 'team')}:`] : []),
    ...teams.map(
      (team) => `  ${team.name} (${team.services.join(', ')}) → ${team.channels.join(', ') || 'no channel'}`,
    ),
    ...(dependencies.length > 0 ? [`${countOf(dependencies.length, 'dependency', 'dependencies')}:`] : []),
    ...dependencies.map(({ name, hosts }) => `  ${name} answers at ${hosts.join(', ')}`),
    `${countOf(rules.length, 'rule')}, evaluated every ${stringifyDuration(evaluationIntervalMs)}:`,
    ...ruleLines,
  ].join('\n')
}
