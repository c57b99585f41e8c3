/** Badly chosen on purpose: no jitter, deaf to Retry-After, used on a write, and used in two layers. */
export const WITHOUT_JITTER = { retries: 2, minTimeout: 200, factor: 2, randomize: false }

export const WITH_JITTER = { ...WITHOUT_JITTER, minTimeout: 50, randomize: true }
