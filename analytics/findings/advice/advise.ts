import { distinct } from '../../../model/lists.ts'
import { type Sql, sql } from '../../../store/sql.ts'
import { LIBRARIES, type Library, type Remedy } from './libraries.ts'

/** A library as spans name it. Either part is empty where it is unknown. */
export type LibraryInUse = readonly [name: string, version: string]

/** An aggregate over attempts or calls that gives `LibraryInUse[]`. No library made an inferred call retry. */
export const LIBRARIES_IN_USE: Sql = sql`groupUniqArray([if(inferred, '', toString(library)), toString(library_version)])`

const GIVE_UP = 'Give up at once on errors that cannot pass'

const PRINCIPLES: Record<Remedy, (amount: number) => string> = {
  limit: (attempts) => (attempts === 1 ? 'Turn retries off.' : `Stop after ${attempts} attempts.`),
  stopOnClientError: () => `${GIVE_UP}, such as a 4xx other than 408 and 429.`,
  stopOnPermanent: () => `${GIVE_UP}, such as a refused certificate or bad credentials.`,
  protectWrites: () =>
    'Send an idempotency key that the server honours, or resend only after a failure that proves the request never arrived, such as a refused connection.',
  backOff: () => 'Wait before the first retry, and double the wait each time, with jitter.',
  jitter: () => 'Vary each wait at random, also once it has reached its cap.',
  honourHint: () => 'Wait at least as long as the server asks, or give up if that is too long.',
  capWaits: () => 'Cap each wait at about 30 s.',
}

/** What to do, in words. A setting is added only if the same one does it on every library and version in use. */
export function advise(inUse: readonly LibraryInUse[], remedy: Remedy, amount = 0): string {
  const [sentence, ...others] = distinct(inUse.map((library) => settingFor(library, remedy, amount)))
  return [PRINCIPLES[remedy](amount), others.length === 0 && sentence].filter(Boolean).join(' ')
}

function settingFor([name, version]: LibraryInUse, remedy: Remedy, amount: number): string | undefined {
  const setting = LIBRARIES.find((library) => library.name === name && covers(library, version))?.settings[remedy]
  const how = typeof setting === 'function' ? setting(amount) : setting
  return how && `With ${name}, ${how}.`
}

function covers({ from, toMajor }: Library, version: string): boolean {
  if (version === '') return from === ''
  return Number.parseInt(version, 10) <= toMajor && version.localeCompare(from, 'en', { numeric: true }) >= 0
}

/** A round first wait near the one in use, so that advice does not make a patient caller hasty. */
export function firstWait(observedMs: number): number {
  return Math.min(Math.max(Number(observedMs.toPrecision(1)), 100), 10_000)
}
