export type Remedy = 'stopOnPermanent' | 'protectWrites' | 'backOff' | 'jitter' | 'honourHint' | 'bound'

/** Each remedy completes "With LIBRARY, ...", except `bound`, which is the setting that caps waits. */
interface Library extends Partial<Record<Remedy, string>> {
  /** The setting for this many attempts in all. Most libraries count retries, which is one fewer. */
  limit(attempts: number): string
}

const stainless: Library = {
  limit: (attempts) => `\`maxRetries: ${attempts - 1}\``,
  protectWrites: 'pass `{ maxRetries: 0 }` to requests that must not run twice',
  honourHint: 'set `maxRetries: 0` and retry outside the client, which has no setting for this',
}

/** By the value of `retry.library`. */
export const LIBRARIES = new Map<string, Library>(
  Object.entries({
    retrylens: {
      limit: (attempts) => `\`maxAttempts: ${attempts}\``,
      stopOnPermanent: 'check what your `classify` returns',
      protectWrites: 'pass `idempotencyKey: true` to `createFetch` once the server honours keys',
      backOff: 'leave `baseDelayMs` and `maxDelayMs` at their defaults',
      bound: '`maxDelayMs: 30_000`',
    },
    'p-retry': {
      limit: (attempts) => `\`retries: ${attempts - 1}\``,
      stopOnPermanent: 'return false from `shouldRetry` for them, or throw an `AbortError`',
      protectWrites: "set `shouldRetry: ({ error }) => (error.cause ?? error).code === 'ECONNREFUSED'`",
      backOff: 'set `minTimeout: 100, factor: 2, randomize: true`',
      jitter: 'set `randomize: true`',
      honourHint: 'await the Retry-After time in `onFailedAttempt`, since it never reads the header',
      bound: '`maxTimeout: 30_000`',
    },
    'async-retry': {
      limit: (attempts) => `\`retries: ${attempts - 1}\``,
      stopOnPermanent: '`return bail(error)` for them',
      protectWrites: '`return bail(error)` after any other failure',
      backOff: 'set `minTimeout: 100, factor: 2`',
      jitter: 'set `randomize: true`',
      honourHint: 'await the Retry-After time before you throw, since it never reads the header',
      bound: '`maxTimeout: 30_000`',
    },
    'exponential-backoff': {
      limit: (attempts) => `\`numOfAttempts: ${attempts}\``,
      stopOnPermanent: 'return false from `retry` for them',
      protectWrites: 'return false from `retry` after any other failure',
      backOff: "set `startingDelay: 100, timeMultiple: 2, jitter: 'full'`",
      jitter: "set `jitter: 'full'`",
      honourHint: 'await the Retry-After time in `retry`, since it never reads the header',
      bound: '`maxDelay: 30_000`',
    },
    cockatiel: {
      limit: (attempts) => `\`maxAttempts: ${attempts - 1}\` (it counts retries)`,
      stopOnPermanent: 'use `handleWhen(isTransient)` in place of `handleAll`',
      protectWrites: 'narrow the policy with `handleWhen`',
      backOff: 'set `backoff: new ExponentialBackoff()`',
      jitter: 'set `backoff: new ExponentialBackoff()`, which has jitter by default',
      honourHint: 'use a `DelegateBackoff` that reads Retry-After from `context.result`',
      bound: '`new ExponentialBackoff({ maxDelay: 30_000 })`',
    },
    'axios-retry': {
      limit: (attempts) => `\`retries: ${attempts - 1}\``,
      stopOnPermanent: 'set `retryCondition: axiosRetry.isIdempotentRequestError`',
      protectWrites:
        'set `retryCondition: axiosRetry.isIdempotentRequestError`: the default resends a POST after a network error',
      backOff: 'set `retryDelay: axiosRetry.exponentialDelay`: the default does not wait',
      jitter: 'set `retryDelay: axiosRetry.exponentialDelay`',
      honourHint: 'set `retryDelay: axiosRetry.exponentialDelay`, which reads the header',
    },
    got: {
      limit: (attempts) => `\`retry: { limit: ${attempts - 1} }\``,
      stopOnPermanent: 'take them out of `retry.statusCodes` and `retry.errorCodes`',
      protectWrites: 'take POST and PATCH out of `retry.methods`',
      backOff: 'return `computedValue` from `retry.calculateDelay`',
      jitter: 'set `retry.calculateDelay` to `({ computedValue }) => computedValue * (1 + Math.random())`',
      honourHint: 'never return less than `retryAfter` from `retry.calculateDelay`',
      bound: '`retry.backoffLimit: 30_000`',
    },
    ky: {
      limit: (attempts) => `\`retry: { limit: ${attempts - 1} }\``,
      stopOnPermanent: 'take them out of `retry.statusCodes`',
      protectWrites: 'take post and patch out of `retry.methods`',
      backOff: 'leave `retry.delay` at its default and set `retry.jitter: true`',
      jitter: 'set `retry: { jitter: true }`',
      honourHint: 'list the status in `retry.afterStatusCodes`, and leave `retry.maxRetryAfter` unset',
      bound: '`retry.backoffLimit: 30_000`',
    },
    undici: {
      limit: (attempts) => `\`maxRetries: ${attempts - 1}\``,
      stopOnPermanent: 'take them out of `statusCodes` and `errorCodes`',
      protectWrites: 'take POST and PATCH out of `methods`',
      backOff: 'set `minTimeout: 100, timeoutFactor: 2`',
      jitter: 'pass a `retry` function of your own, since it has no setting for jitter',
      honourHint: 'set `retryAfter: true`, and a `maxTimeout` above what the server asks',
      bound: '`maxTimeout: 30_000`',
    },
    gaxios: {
      limit: (attempts) => `\`retryConfig: { retry: ${attempts - 1} }\``,
      stopOnPermanent: 'take them out of `retryConfig.statusCodesToRetry`',
      protectWrites: 'take POST and PATCH out of `retryConfig.httpMethodsToRetry`',
      backOff: 'set `retryConfig: { retryDelay: 100, retryDelayMultiplier: 2 }`',
      jitter: 'set `retryConfig.retryBackoff` to `(error, ms) => sleep(Math.random() * ms)`',
      honourHint: 'await the Retry-After time in `retryConfig.retryBackoff`, since it never reads the header',
      bound: '`retryConfig.maxRetryDelay: 30_000`',
    },
    'aws-sdk': {
      limit: (attempts) => `\`maxAttempts: ${attempts}\``,
      stopOnPermanent: 'remove the custom `retryStrategy`',
      protectWrites: "pass the command's client token or a condition, or use a client with `maxAttempts: 1`",
      backOff: "use `retryMode: 'standard'` in place of a custom `retryStrategy`",
      jitter: "use `retryMode: 'standard'` in place of a custom `retryStrategy`",
    },
    openai: stainless,
    '@anthropic-ai/sdk': stainless,
    stripe: {
      limit: (attempts) => `\`maxNetworkRetries: ${attempts - 1}\``,
      protectWrites: 'pass `idempotencyKey` in the request options',
    },
  } satisfies Record<string, Library>),
)
