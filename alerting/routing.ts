import { hasWildcard } from '../model/patterns.ts'
import { type Team, teamOf } from '../model/teams.ts'
import type { Rule } from './rules.ts'
import type { Origin, Severity } from './schema.ts'

interface Recipient {
  name: string
  minSeverity: Severity
}

export interface Recipients {
  channels: readonly Recipient[]
  teams: readonly Team[]
}

export function accepts({ minSeverity }: Recipient, severity: Severity): boolean {
  return severity === 'critical' || minSeverity === 'warning'
}

export function teamsOfChannel(teams: readonly Team[], channel: string): Team[] {
  return teams.filter(({ channels }) => channels.includes(channel))
}

/** The names of the channels that no team names. They get every team's alerts. */
export function commonChannels({ channels, teams }: Recipients): string[] {
  const owned = new Set(teams.flatMap((team) => team.channels))
  return channels.map(({ name }) => name).filter((name) => !owned.has(name))
}

/** A dependency that no known service answers is looked up by its own name, since not every service reports. */
export function ownerOfOrigin(teams: readonly Team[], origin: Origin | null | undefined): Team | undefined {
  const name = origin?.service ?? origin?.dependency
  return name ? teamOf(teams, name) : undefined
}

/** The names of the channels that an alert of this rule can go to. */
export function channelsOfRule(rule: Rule, recipients: Recipients): string[] {
  const { channels, teams } = recipients
  const { service = '*' } = rule.filter
  const owners = hasWildcard(service) ? teams : [teamOf(teams, service)]
  const names = rule.channels ?? [...commonChannels(recipients), ...owners.flatMap((team) => team?.channels ?? [])]
  return channels.filter((one) => names.includes(one.name) && accepts(one, rule.severity)).map(({ name }) => name)
}
