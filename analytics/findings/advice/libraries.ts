/** What can be asked of a library. The number is given where one is named. */
export type Remedy =
  /** Make this many attempts at most. */
  | 'limit'
  /** Give up on errors that cannot pass, when all of them are 4xx answers other than 408 and 429. */
  | 'stopOnClientError'
  /** The same for errors of any kind. */
  | 'stopOnPermanent'
  | 'protectWrites'
  /** Wait about this many milliseconds at first, and then longer. */
  | 'backOff'
  /** Spread waits that begin at this many milliseconds. */
  | 'jitter'
  /** Obey a server that asks for up to this many milliseconds. */
  | 'honourHint'
  | 'capWaits'

/** Completes "With LIBRARY, ...". It has one piece of code between backticks, which test/slow/advice runs. */
type Setting = string | ((amount: number) => string | undefined)

export interface Library {
  name: string
  /** The first version that these settings are known to work on, and the last major. */
  from: string
  toMajor: number
  settings: Partial<Record<Remedy, Setting>>
}

type Settings = Library['settings']

const YOUR_TEST = 'where isPermanent is your test for those errors'
const REFUSED = "(error.cause ?? error).code === 'ECONNREFUSED'"
const PASSING_STATUSES = '[408, 429, 500, 502, 503, 504]'
const SAFE_METHODS = "['GET', 'HEAD', 'OPTIONS', 'PUT', 'DELETE']"

const stopWith = (setting: string): Settings => ({ stopOnClientError: setting, stopOnPermanent: setting })

/** The options of the `retry` package, which several others pass on or copy. */
const RETRY_OPTIONS: Settings = {
  limit: (attempts) => `set \`retries: ${attempts - 1}, forever: false\``,
  backOff: (ms) => `set \`minTimeout: ${ms}, factor: 2, maxTimeout: 30_000, randomize: true\``,
  jitter: 'set `randomize: true`',
  // A minTimeout above maxTimeout makes it throw.
  capWaits: 'set `minTimeout: 1000, maxTimeout: 30_000`',
}

const P_RETRY_4: Settings = {
  ...RETRY_OPTIONS,
  ...stopWith(`set \`onFailedAttempt: (error) => { if (isPermanent(error)) throw error }\`, ${YOUR_TEST}`),
  protectWrites: `set \`onFailedAttempt: (error) => { if (!(${REFUSED})) throw error }\``,
}

const P_RETRY_7: Settings = {
  ...RETRY_OPTIONS,
  limit: (attempts) => `set \`retries: ${attempts - 1}\``,
  ...stopWith(`set \`shouldRetry: ({ error }) => !isPermanent(error)\`, ${YOUR_TEST}`),
  protectWrites: `set \`shouldRetry: ({ error }) => ${REFUSED}\``,
}

const ASYNC_RETRY: Settings = {
  ...RETRY_OPTIONS,
  ...stopWith(`catch the error in the work and run \`if (isPermanent(error)) return bail(error)\`, ${YOUR_TEST}`),
  protectWrites: `catch the error in the work and run \`if (!(${REFUSED})) return bail(error)\``,
}

const EXPONENTIAL_BACKOFF: Settings = {
  limit: (attempts) => `set \`numOfAttempts: ${attempts}\``,
  ...stopWith(`set \`retry: (error) => !isPermanent(error)\`, ${YOUR_TEST}`),
  protectWrites: `set \`retry: (error) => ${REFUSED}\``,
  backOff: (ms) => `set \`startingDelay: ${ms}, timeMultiple: 2, maxDelay: 30_000, jitter: 'full'\``,
  jitter: "set `jitter: 'full'`",
  capWaits: 'set `maxDelay: 30_000`',
}

const cockatielBackoff = (ms: number): string => `set \`backoff: new ExponentialBackoff({ initialDelay: ${ms} })\``
const COCKATIEL: Settings = {
  limit: (attempts) => `set \`maxAttempts: ${attempts - 1}\`, since it counts retries`,
  ...stopWith(`replace handleAll with \`handleWhen((error) => !isPermanent(error))\`, ${YOUR_TEST}`),
  protectWrites: `replace handleAll with \`handleWhen((error) => ${REFUSED})\``,
  backOff: cockatielBackoff,
  jitter: cockatielBackoff,
  capWaits: 'set `backoff: new ExponentialBackoff({ initialDelay: 1000, maxDelay: 30_000 })`',
}

/** Its first wait is twice the factor, which is 100 by default. */
const axiosDelay = (ms: number): string =>
  ms <= 200
    ? 'set `retryDelay: axiosRetry.exponentialDelay`'
    : `set \`retryDelay: (count, error) => axiosRetry.exponentialDelay(count, error, ${Math.round(ms / 2)})\``
const AXIOS_RETRY: Settings = {
  limit: (attempts) => `set \`retries: ${attempts - 1}\``,
  stopOnClientError:
    'set `retryCondition: (error) => error.response?.status === 429 || axiosRetry.isIdempotentRequestError(error)`, which also resends a POST only after a 429',
  protectWrites:
    "set `retryCondition: (error) => error.code === 'ECONNREFUSED' || axiosRetry.isIdempotentRequestError(error)`, since the default resends a POST after any network error",
  backOff: axiosDelay,
  jitter: axiosDelay,
}

// got retries whenever calculateDelay returns more than 0, so each of these keeps a computedValue of 0.
const GOT_DELAY = 'calculateDelay: ({ computedValue }) => computedValue * (1 + Math.random())'
const GOT: Settings = {
  limit: (attempts) =>
    `set \`retry: { limit: ${attempts - 1} }\`, and have any calculateDelay of yours return 0 when computedValue is 0`,
  stopOnClientError: `set \`retry: { statusCodes: ${PASSING_STATUSES} }\``,
  protectWrites: `set \`retry: { methods: ${SAFE_METHODS} }\``,
  backOff: `set \`retry: { ${GOT_DELAY} }\``,
  jitter: `set \`retry: { ${GOT_DELAY} }\``,
  honourHint: 'set `retry: { calculateDelay: ({ computedValue }) => computedValue }`',
  capWaits:
    'set `retry: { calculateDelay: ({ computedValue, retryAfter }) => Math.min(computedValue, retryAfter || 30_000) }`',
}

const KY_1_2: Settings = {
  limit: (attempts) => `set \`retry: { limit: ${attempts - 1} }\``,
  stopOnClientError: `set \`retry: { statusCodes: ${PASSING_STATUSES} }\``,
  protectWrites: `set \`retry: { methods: ${SAFE_METHODS.toLowerCase()} }\``,
}
const KY: Settings = {
  ...KY_1_2,
  backOff: (ms) => `set \`retry: { delay: (count) => ${ms} * 2 ** (count - 1), backoffLimit: 30_000, jitter: true }\``,
  jitter: 'set `retry: { jitter: true }`',
  honourHint: `set \`retry: { afterStatusCodes: ${PASSING_STATUSES}, maxRetryAfter: Infinity }\``,
  capWaits: 'set `retry: { backoffLimit: 30_000 }`',
}

/** It has no jitter, and its one cap also cuts short what a server asks for. */
const UNDICI: Settings = {
  limit: (attempts) => `set \`maxRetries: ${attempts - 1}\`, unless you pass a retry function, which then decides`,
  stopOnClientError: `set \`statusCodes: ${PASSING_STATUSES}\``,
  protectWrites: `set \`methods: ${SAFE_METHODS}\``,
  backOff: (ms) => `set \`minTimeout: ${ms}, timeoutFactor: 2, maxTimeout: 30_000\``,
  honourHint: (ms) => `set \`retryAfter: true, maxTimeout: ${Math.max(30_000, ms)}\``,
}

const GAXIOS_5: Settings = {
  limit: (attempts) =>
    `set \`retryConfig: { retry: ${attempts - 1} }\`, unless you pass shouldRetry, which then decides`,
  stopOnClientError: 'set `retryConfig: { statusCodesToRetry: [[408, 408], [429, 429], [500, 599]] }`',
  protectWrites: `set \`retryConfig: { httpMethodsToRetry: ${SAFE_METHODS} }\``,
}
const gaxiosBackoff = (wait: string): string =>
  `set \`retryConfig: { retryBackoff: (error, ms) => new Promise((resolve) => setTimeout(resolve, ${wait})) }\``
const GAXIOS: Settings = {
  ...GAXIOS_5,
  backOff: (ms) => gaxiosBackoff(`${ms} * 2 ** error.config.retryConfig.currentRetryAttempt * Math.random()`),
  jitter: gaxiosBackoff('ms * (0.5 + Math.random())'),
  capWaits: gaxiosBackoff('Math.min(ms, 30_000)'),
}

const STAINLESS: Settings = { limit: (attempts) => `set \`maxRetries: ${attempts - 1}\`` }

const OWN_ENGINE: Settings = {
  limit: (attempts) => `set \`maxAttempts: ${attempts}\``,
  backOff: (ms) => `set \`baseDelayMs: ${ms}, maxDelayMs: 30_000\``,
  capWaits: 'set `maxDelayMs: 30_000`',
}

/** By the values of `retry.library` and `retry.library_version`. The first entry that fits applies. */
export const LIBRARIES: readonly Library[] = [
  // An empty first version fits spans that state none, as those of our own engine may.
  { name: 'retrylens', from: '', toMajor: 0, settings: OWN_ENGINE },
  { name: 'p-retry', from: '7.0', toMajor: 9, settings: P_RETRY_7 },
  { name: 'p-retry', from: '4.2', toMajor: 6, settings: P_RETRY_4 },
  { name: 'retry', from: '0.12', toMajor: 0, settings: RETRY_OPTIONS },
  { name: 'promise-retry', from: '1.1', toMajor: 2, settings: RETRY_OPTIONS },
  { name: 'async-retry', from: '1.3', toMajor: 1, settings: ASYNC_RETRY },
  { name: 'exponential-backoff', from: '3.1', toMajor: 3, settings: EXPONENTIAL_BACKOFF },
  { name: 'cockatiel', from: '3.0', toMajor: 4, settings: COCKATIEL },
  { name: 'axios-retry', from: '4.5', toMajor: 4, settings: { ...AXIOS_RETRY, honourHint: axiosDelay(0) } },
  { name: 'axios-retry', from: '3.9', toMajor: 4, settings: AXIOS_RETRY },
  { name: 'got', from: '11.8', toMajor: 16, settings: GOT },
  { name: 'ky', from: '1.14', toMajor: 2, settings: KY },
  { name: 'ky', from: '1.2', toMajor: 1, settings: KY_1_2 },
  { name: 'undici', from: '6.21', toMajor: 8, settings: UNDICI },
  { name: 'gaxios', from: '5.1', toMajor: 8, settings: GAXIOS },
  { name: 'gaxios', from: '5.0', toMajor: 5, settings: GAXIOS_5 },
  {
    name: 'aws-sdk',
    from: '3.0',
    toMajor: 3,
    settings: { limit: (attempts) => `set \`maxAttempts: ${attempts}\`, on the retryStrategy if you pass one` },
  },
  { name: 'openai', from: '4.0', toMajor: 7, settings: STAINLESS },
  { name: '@anthropic-ai/sdk', from: '0.39', toMajor: 1, settings: STAINLESS },
  {
    name: 'stripe',
    from: '12.0',
    toMajor: 23,
    // Even with 0, it resends once after a closed connection, and older versions then send no idempotency key.
    settings: { limit: (attempts) => (attempts > 1 ? `set \`maxNetworkRetries: ${attempts - 1}\`` : undefined) },
  },
]
