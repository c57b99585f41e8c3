/** What ky hands to the application must look as it does without us. */
import { field } from '../classify/field.ts'
import { watch } from '../recorder/index.ts'

export type Fetch = (request: Request, init?: RequestInit) => Promise<Response>
type Hook = (...args: unknown[]) => unknown
export type Hooks = Record<string, Hook[] | undefined>
export type Result = Promise<unknown> & Record<string, (...args: unknown[]) => unknown>

/** The application's fetch, on the one that stands in for it. */
export const ORIGINAL = Symbol.for('retrylens.ky.fetch')

export const originalOf = (fetch: unknown): Fetch | undefined =>
  (fetch as { [ORIGINAL]?: Fetch } | undefined)?.[ORIGINAL]

/** Puts the application's fetch back into what ky hands out: its options, or an error or a hook's state that has them. */
function asGiven<T>(value: T): T {
  const fetch = originalOf(field(value, 'fetch'))
  if (fetch) return Object.freeze({ ...value, fetch })
  for (const holder of [value, field(value, 'error')]) {
    const options = field(holder, 'options')
    if (originalOf(field(options, 'fetch'))) Reflect.set(holder as object, 'options', asGiven(options))
  }
  return value
}

export function withOptionsAsGiven(hooks: Hooks | undefined): Hooks {
  const wrap =
    (hook: Hook): Hook =>
    (...args) =>
      hook(...args.map(asGiven))
  return Object.fromEntries(Object.entries(hooks ?? {}).map(([name, list]) => [name, list?.map(wrap)]))
}

/**
 * Returns a promise like `result`, with its shortcuts such as `json()`, and tells `end` how the call went. A promise
 * with two listeners cuts an error's stack short, so this listens to the shortcut if one is used, and else to `result`.
 */
export function observed(result: Result, end: (failed: boolean, error?: unknown) => void): Result {
  let reading: Promise<void> | undefined
  const succeeded = (): void => end(false)
  const failed = (error: unknown): void => end(true, asGiven(error))
  const whole = (): Promise<unknown> => watch(() => result, succeeded, failed)
  const passed = Promise.resolve().then(() => reading?.then(whole) ?? whole()) as Result
  for (const name of Object.keys(result)) {
    const shortcut = (...args: unknown[]): unknown => {
      // A rejection is now the shortcut's to report.
      passed.catch(() => {})
      let done = (): void => {}
      reading = new Promise((resolve) => {
        done = resolve
      })
      const onValue = (): void => {
        succeeded()
        done()
      }
      const onError = (error: unknown): void => {
        // A body that arrived whole and does not parse is no failure of the request.
        if (error instanceof SyntaxError) succeeded()
        else failed(error)
        done()
      }
      return watch(() => result[name]?.(...args), onValue, onError)
    }
    passed[name] = shortcut
  }
  return passed
}
