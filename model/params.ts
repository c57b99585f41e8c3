import { z } from 'zod'
import { TIME_FORMS } from './range.ts'
import { SERIES_KEYS, type SeriesFilter } from './series.ts'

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

export function seriesFilterOf(query: SeriesFilter): SeriesFilter {
  return Object.fromEntries(SERIES_KEYS.flatMap((key) => (query[key] === undefined ? [] : [[key, query[key]]])))
}

export function limitParam(usual: number, most: number): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().min(1).max(most).default(usual)
}
