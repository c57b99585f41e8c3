import { channelsOfRule, commonChannels } from '../../alerting/routing.ts'
import { builtInName } from '../../alerting/rules.ts'
import type { Config } from '../../analytics/config.ts'
import { hasWildcard, matchesPattern, patternFault } from '../../model/patterns.ts'
import { SERIES_KEYS, type SeriesFilter } from '../../model/series.ts'
import { ownershipOrder, type Team } from '../../model/teams.ts'

/** What a valid configuration says, and probably does not mean. */
export function configWarnings(config: Config): string[] {
  return [...patternWarnings(config), ...claimWarnings(config.teams), ...ruleWarnings(config), ...routeWarnings(config)]
}

function patternWarnings({ rules, teams, dependencies, findings }: Config): string[] {
  const check = (where: string, kind: string, pattern: string | undefined): string[] => {
    const fault = pattern === undefined ? undefined : patternFault(kind, pattern)
    return fault ? [`${where}: ${fault}`] : []
  }
  const checkAll = (where: string, filter: SeriesFilter): string[] =>
    SERIES_KEYS.flatMap((key) => check(`${where}, ${key}`, key, filter[key]))
  return [
    ...teams.flatMap(({ name, services }) => services.flatMap((one) => check(`team ${name}`, 'service', one))),
    ...dependencies.flatMap(({ name, hosts }) => hosts.flatMap((one) => check(`dependency ${name}`, 'host', one))),
    ...rules.flatMap(({ name, filter }) => checkAll(`rule ${name}`, filter)),
    ...findings.mute.flatMap((mute, at) => checkAll(`findings.mute[${at}]`, mute)),
  ]
}

/** A pattern that matches another's very text, stars and all, matches every name that the other does. */
function claimWarnings(teams: readonly Team[]): string[] {
  const claims = ownershipOrder(teams)
  return claims.flatMap(({ pattern, team }, at) => {
    const hides = (earlier: string): boolean =>
      earlier === pattern || (hasWildcard(earlier) && matchesPattern(earlier, pattern))
    const first = claims.slice(0, at).find((earlier) => earlier.team !== team && hides(earlier.pattern))
    if (!first) return []
    const taken = `team ${first.team.name} comes first and has "${first.pattern}"`
    return [`team ${team.name}: "${pattern}" gives it no service, because ${taken}. A service has one owner.`]
  })
}

function ruleWarnings(config: Config): string[] {
  const { rules } = config
  return rules.flatMap((rule) => {
    const meant = rules.find(({ name, builtIn }) => builtIn && name !== rule.name && name === builtInName(rule.name))
    const narrowed = Object.values(rule.filter).some((pattern) => pattern !== undefined)
    const faults = [
      meant && `it does not replace the built-in rule, whose name is ${meant.name}.`,
      narrowed &&
        rule.name === builtInName(rule.signal) &&
        rules.some(({ builtIn }) => builtIn) &&
        'it replaces the built-in rule for every series, and watches only some. Give it another name to add it.',
      rule.channels?.length &&
        channelsOfRule(rule, config).length === 0 &&
        'it raises warnings, and its channels take only critical alerts.',
    ]
    return faults.flatMap((fault) => (fault ? `rule ${rule.name}: ${fault}` : []))
  })
}

function routeWarnings(config: Config): string[] {
  const { channels, teams } = config
  if (channels.length === 0 || commonChannels(config).length > 0) return []
  const unheard = teams.filter((team) => team.channels.length === 0)
  return [
    ...unheard.map(({ name }) => `team ${name}: it names no channel, and every channel is another team's.`),
    ...(teams.some(({ services }) => services.includes('*'))
      ? []
      : [
          "Every channel is a team's, so nobody hears of a service that no team owns. Add a channel that no team names.",
        ]),
  ]
}
