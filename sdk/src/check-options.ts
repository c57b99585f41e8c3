import { inspect } from 'node:util'

export interface Rule {
  expected: string
  accepts(value: unknown): boolean
}
export type Rules = ReadonlyMap<string, Rule>

export const rule = (expected: string, accepts: Rule['accepts']): Rule => ({ expected, accepts })
export const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null

export const FLAG = rule('true or false', (value) => typeof value === 'boolean')
export const FUNCTION = rule('a function', (value) => typeof value === 'function')
export const COUNT = rule('a whole number from 1', (value) => Number.isSafeInteger(value) && Number(value) >= 1)
export const NAME = rule('a string that is not empty', (value) => typeof value === 'string' && value !== '')

export const rules = <Options>(table: Record<keyof Options, Rule>): Rules => new Map(Object.entries(table))

/** A copy of `defaults` with the options that are set. A wrong or unknown option throws, by name. */
export function applyOptions<T extends object>(defaults: T, options: unknown, table: Rules, prefix = ''): T {
  if (options !== undefined && !isObject(options)) {
    throw new TypeError(`The options must be an object, not ${inspect(options)}.`)
  }
  const settings = { ...defaults } as Record<string, unknown>
  for (const name in options) {
    const value = (options as Record<string, unknown>)[name]
    if (value === undefined) continue
    const check = table.get(name)
    if (!check)
      throw new TypeError(`There is no option "${prefix}${name}". Choose from: ${[...table.keys()].join(', ')}.`)
    if (!check.accepts(value)) {
      throw new TypeError(
        `The option "${prefix}${name}" must be ${check.expected}, not ${inspect(value, { depth: 0 })}.`,
      )
    }
    settings[name] = value
  }
  return settings as T
}
