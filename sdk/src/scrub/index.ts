/** Removes secrets and personal data from text. The SDK does so before it sends, and the collector for other senders. */
import { hidePathIds, hideRequestIds } from './ids.ts'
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
const cleanNames = new Map<string, string>()
const cleanMessages = new Map<string, { operation: string; clean: string }>()

function remember<T>(known: Map<string, T>, text: string, result: T): T {
  if (known.size >= REMEMBERED) known.clear()
  if (text.length <= MAX_MESSAGE_LENGTH) known.set(text, result)
  return result
}

/** The name of a service, dependency, operation or error type, without the secrets that their form gives away. */
export function scrubName(name: string): string {
  return cleanNames.get(name) ?? remember(cleanNames, name, scrub(name, MAX_NAME_LENGTH, hideSecretsInName))
}

/** An error's text, without secrets and without the IDs that the name of its operation hides of the request's `url`. */
export function scrubMessage(text = '', operation = '', url?: string | URL): string {
  if (text === '') return text
  let known = cleanMessages.get(text)
  // Many operations share a text such as "read ECONNRESET", and only a path is read in the light of its operation.
  if (!known || (known.operation !== operation && text.includes('/'))) {
    const clean = scrub(text, MAX_MESSAGE_LENGTH, (start) => hidePathIds(hideSecrets(start), operation))
    known = remember(cleanMessages, text, { operation, clean })
  }
  return url ? hideRequestIds(known.clean, operation, `${url}`) : known.clean
}

/** A line for our own log, where the paths of files must stay readable. */
export function scrubLogText(text: string, maxLength: number): string {
  return scrub(text, maxLength, hideSecrets)
}
