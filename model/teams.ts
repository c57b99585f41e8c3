import { hasWildcard, matchesPattern } from './patterns.ts'

export interface Team {
  name: string
  /** Patterns for the names of the services that it owns. */
  services: readonly string[]
  /** The names of the channels that hear of its alerts. */
  channels: readonly string[]
}

/** Says which service answers at some hosts, where their names do not show it. */
export interface DependencyHosts {
  /** The service that answers. */
  name: string
  /** Patterns for the names under which callers know it. */
  hosts: readonly string[]
}

/** Each pattern with its team, in the order in which they are tried: exact names first, then the file's order. */
export function ownershipOrder(teams: readonly Team[]): { pattern: string; team: Team }[] {
  const claims = teams.flatMap((team) => team.services.map((pattern) => ({ pattern, team })))
  return claims.toSorted((a, b) => Number(hasWildcard(a.pattern)) - Number(hasWildcard(b.pattern)))
}

const orders = new WeakMap<readonly Team[], ReturnType<typeof ownershipOrder>>()

/** The one team that owns a service, if any does. */
export function teamOf(teams: readonly Team[], service: string): Team | undefined {
  const order = orders.get(teams) ?? ownershipOrder(teams)
  orders.set(teams, order)
  return order.find(({ pattern }) => matchesPattern(pattern, service))?.team
}

/** As filters and groups name it: the empty string for a service that no team owns. */
export function teamNameOf(teams: readonly Team[], service: string): string {
  return teamOf(teams, service)?.name ?? ''
}
