/** Removes secrets and personal data from text. The SDK does so before it sends, and the collector for other senders. */
import { hideIds } from './ids.ts'
import { hideSecrets, hideSecretsInName } from './secrets.ts'

const MAX_NAME_LENGTH = 256
const MAX_MESSAGE_LENGTH = 1024
const REMEMBERED = 2000

function scrub(text: string, maxLength: number, hide: (text: string) => string): string {
  // Only so much is searched. The word cut there is dropped, as it may be the start of a secret that no longer matches.
  const searched = maxLength * 4
  const start = text.length > searched ? text.slice(0, Math.max(text.lastIndexOf(' ', searched), maxLength * 2)) : text
  const clean = hide(start).slice(0, maxLength)
  // A slice would keep the whole text alive, so it is copied. Either way, half an emoji is repaired.
  return text.length > maxLength ? Buffer.from(clean).toString() : clean.toWellFormed()
}

/** Names and error texts repeat, so the latest results are kept. */
function remembering(maxLength: number, hide: (text: string) => string): (text: string) => string {
  const known = new Map<string, string>()
  return (text) => {
    let clean = known.get(text)
    if (clean === undefined) {
      clean = scrub(text, maxLength, hide)
      if (known.size >= REMEMBERED) known.clear()
      if (text.length <= maxLength) known.set(text, clean)
    }
    return clean
  }
}

/** The name of a service, dependency, operation or error type, without the secrets that their form gives away. */
export const scrubName: (name: string) => string = remembering(MAX_NAME_LENGTH, hideSecretsInName)

const withoutSecrets = remembering(MAX_MESSAGE_LENGTH * 2, hideSecrets)

/** An error's text, without secrets and without the IDs that the name of its operation hides of the request's `url`. */
export function scrubMessage(text = '', operation = '', url?: string | URL): string {
  if (text === '') return text
  return scrub(withoutSecrets(text), MAX_MESSAGE_LENGTH, (clean) => hideIds(clean, operation, url?.toString()))
}

/** A line for our own log, where the paths of files must stay readable. */
export function scrubLogText(text: string, maxLength: number): string {
  return scrub(text, maxLength, hideSecrets)
}
