import { z } from 'zod'
import { parseDuration, stringifyDuration } from './time.ts'

// `${NAME}` always gives text, and YAML reads an unquoted 2024 as a number, so each field takes either spelling.

export const textField = z.preprocess((value) => (typeof value === 'number' ? String(value) : value), z.string())

export const nameField = textField.pipe(z.string().trim().min(1, 'must not be empty').max(200))

function toNumber(value: unknown): unknown {
  return typeof value === 'string' && /^\s*-?[\d.]+\s*$/.test(value) ? Number(value) : value
}

export const numberField = z.preprocess(toNumber, z.number('must be a number, such as 100'))

export const shareField = z.preprocess(
  (value) =>
    typeof value === 'string' && value.endsWith('%') ? Number(value.slice(0, -1) || '?') / 100 : toNumber(value),
  z.number('must be a number, such as 0.2 or 20%').min(0, 'must not be negative'),
)

export const flagField = z.union([z.boolean(), z.stringbool()], 'must be true or false')

export const urlField = z
  .string()
  .trim()
  .pipe(z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }))

/** Text such as `30s` or `5m`, as milliseconds. */
export function durationField(minMs: number, maxMs: number): z.ZodType<number, string | 0> {
  const message = `must be a duration with a unit, from ${stringifyDuration(minMs)} to ${stringifyDuration(maxMs)}`
  return z.union([z.string(), z.literal(0)], message).transform((text, context) => {
    const ms = text === 0 ? 0 : parseDuration(text)
    if (ms !== undefined && ms >= minMs && ms <= maxMs) return ms
    context.addIssue({ code: 'custom', message })
    return z.NEVER
  })
}
