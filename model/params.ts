import { z } from 'zod'
import { InvalidInputError } from './errors.ts'
import { TIME_FORMS } from './range.ts'
import { type AttemptFilter, type GroupKey, type OperationSeries, SERIES_KEYS } from './series.ts'
import type { Team } from './teams.ts'
import { listOf } from './words.ts'

export const rangeParams = {
  from: z.string().optional().describe(`${TIME_FORMS}. Default: an hour before to.`),
  to: z.string().optional().describe('As from; excluded. Default: now.'),
}

const name = (what: string): z.ZodOptional<z.ZodString> =>
  z.string().max(1024).optional().describe(`Only this ${what}, by its exact name.`)

export const seriesParams = {
  environment: name('environment'),
  service: name('service'),
  dependency: name('dependency'),
  operation: name('operation'),
}

/** For what is read from rollups or alerts. */
export const filterParams = {
  ...seriesParams,
  team: name('team').describe('Only the services that this team owns now; empty for those of no team.'),
}

/** For what is read from single attempts. */
export const attemptFilterParams = { ...filterParams, version: name('version of the calling service') }

export function resolveFilter(query: Partial<Record<GroupKey, string>>, teams: readonly Team[]): AttemptFilter {
  const { team, version } = query
  if (team && !teams.some((known) => known.name === team)) {
    const names = teams.map((known) => known.name)
    const known = names.length > 0 ? `The configuration has ${listOf(names, 20)}.` : 'The configuration has no teams.'
    throw new InvalidInputError(`There is no such team. ${known}`, 'team')
  }
  return {
    ...seriesFilterOf(query),
    ...(team !== undefined && { owner: { team, teams } }),
    ...(version !== undefined && { version }),
  }
}

export function seriesFilterOf(query: Partial<OperationSeries>): Partial<OperationSeries> {
  return Object.fromEntries(SERIES_KEYS.flatMap((key) => (query[key] === undefined ? [] : [[key, query[key]]])))
}

export function limitParam(usual: number, most: number): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().min(1).max(most).default(usual)
}
