import { LIBRARIES, type Remedy } from './libraries.ts'

const PRINCIPLES: Record<Remedy, string> = {
  stopOnPermanent: 'Give up at once on errors that cannot pass, such as a 4xx other than 408 and 429.',
  protectWrites:
    'Send an idempotency key that the server honours, or resend only after a failure that proves the request never arrived, such as a refused connection.',
  backOff: 'Wait about 100 ms before the first retry, and double it each time, with jitter.',
  jitter: 'Draw each wait at random between zero and its planned length.',
  honourHint: 'Wait at least as long as the server asks, or give up if that is too long.',
  bound: 'Stop after 3 to 5 attempts, and cap each wait at about 30 s.',
}

/** What to do, and how to say it to this library where we know it. */
export function advise(library: string, remedy: Remedy): string {
  const known = LIBRARIES.get(library)
  const setting = remedy === 'bound' && known ? [known.limit(3), known.bound].filter(Boolean).join(' and ') : undefined
  const how = setting ? `set ${setting}` : known?.[remedy]
  return how ? `${PRINCIPLES[remedy]} With ${library}, ${how}.` : PRINCIPLES[remedy]
}

export function adviseLimit(library: string, attempts: number): string {
  const goal = attempts === 1 ? 'Turn retries off' : `Stop after ${attempts} attempts`
  const setting = LIBRARIES.get(library)?.limit(attempts)
  return setting ? `${goal} with ${setting}.` : `${goal}.`
}
