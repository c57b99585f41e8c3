/**
 * A setting from the environment. Ask for it at each use: dotenv and pm2 set variables after the preload has run.
 * `parse` gets the trimmed text, which is empty when unset, and runs again only when that has changed.
 */
export function setting<T>(name: string, parse: (text: string) => T): () => T {
  let known: { text: string; value: T } | undefined
  return () => {
    const text = process.env[name] ?? ''
    if (known?.text !== text) known = { text, value: parse(text.trim()) }
    return known.value
  }
}

/** For a setting that is on unless it says otherwise. */
export const isOn = (text: string): boolean => !/^(false|0|no|off)$/i.test(text)

/** The items between commas, in lower case. */
export const listOf = (text: string): string[] => text.toLowerCase().match(/[^\s,]+/g) ?? []

export const isDisabled = setting('OTEL_SDK_DISABLED', (text) => text.toLowerCase() === 'true')
export const watchesRequests = setting('RETRYLENS_WATCH_REQUESTS', isOn)
