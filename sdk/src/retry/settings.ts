import { applyOptions } from '../check-options.ts'
import { type PolicyOptions, RULES, type Settings } from './options.ts'

const MAX_REMEMBERED = 1000

interface Remembered {
  /** The options, as name, value, name, value. */
  flat: unknown[]
  settings: Settings
}

function matches(options: PolicyOptions, flat: unknown[]): boolean {
  let at = 0
  for (const name in options) {
    if (flat[at++] !== name || flat[at++] !== options[name as keyof PolicyOptions]) return false
  }
  return at === flat.length
}

/**
 * Turns each call's options into settings. Checking them is a quarter of a successful call's cost, and a call site
 * nearly always passes the same ones, so the last are remembered for each operation.
 */
export class SettingsCache {
  private readonly defaults: Settings
  private readonly byOperation = new Map<unknown, Remembered>()

  constructor(defaults: Settings) {
    this.defaults = defaults
  }

  for(options: PolicyOptions): Settings {
    const last = this.byOperation.get(options?.operation)
    return last && matches(options, last.flat) ? last.settings : this.check(options)
  }

  private check(options: PolicyOptions): Settings {
    const settings = applyOptions(this.defaults, options, RULES)
    if (settings.idempotent === undefined) {
      throw new TypeError('The option "idempotent" is required: true if doing this twice is safe, else false.')
    }
    const flat: unknown[] = []
    for (const name in options) {
      const value = options[name as keyof PolicyOptions]
      // An object may change or hold on to a request, and an ID does not come again.
      if (Object(value) === value || name === 'correlationId') return settings
      flat.push(name, value)
    }
    if (this.byOperation.size >= MAX_REMEMBERED) this.byOperation.clear()
    this.byOperation.set(options?.operation, { flat, settings })
    return settings
  }
}
