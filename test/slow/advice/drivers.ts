import { request } from 'node:http'
import axios from 'axios'
import type { Remedy } from '../../../analytics/findings/advice/libraries.ts'

// biome-ignore lint/suspicious/noExplicitAny: each library has options and exports of its own
type Any = any

/** How to use one library as an application would. */
export interface Driver {
  /** Options under which it retries three times, and has none of the faults below. */
  usual: Any
  /** What to add to those to get each fault. */
  faults: Partial<Record<Remedy, Any>>
  /** `code` is advice that does not go among the options. */
  send(library: Any, url: string, method: string, options: Any, code?: Any): Promise<unknown>
  /** Names that its advice may use. */
  scope?(library: Any): object
}

/** The work of a generic loop. */
function work(url: string, method: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const sent = request(url, { method, agent: false }, (response) => {
      const status = response.resume().statusCode
      status === 200 ? resolve() : reject(Object.assign(new Error(`HTTP ${status}`), { status }))
    })
    sent.on('error', reject).end()
  })
}

const main = (library: Any): Any => library.default?.default ?? library.default
const LONG = 120_000

const RETRY_FAULTS = {
  limit: { retries: 9 },
  backOff: { minTimeout: 1, factor: 1, maxTimeout: 1 },
  jitter: { randomize: false },
  capWaits: { minTimeout: LONG },
}
const FOREVER = { ...RETRY_FAULTS, limit: { forever: true } }

const stainless: Driver = {
  usual: { maxRetries: 3 },
  faults: { limit: { maxRetries: 9 } },
  send: (library, baseURL, method, options) =>
    new library.default({ apiKey: 'dummy', baseURL, ...options })[method.toLowerCase()]('/'),
}

export const DRIVERS: Record<string, Driver> = {
  retrylens: {
    usual: { maxAttempts: 4, quota: false, timeBudgetMs: 1e9, idempotent: true },
    faults: {
      limit: { maxAttempts: 10 },
      backOff: { baseDelayMs: 0 },
      capWaits: { baseDelayMs: 1e6, maxDelayMs: 1e7 },
    },
    send: (library, url, method, options) => library.retry(() => work(url, method), options),
  },
  'p-retry': {
    usual: { retries: 3 },
    faults: RETRY_FAULTS,
    send: (library, url, method, options) => main(library)(() => work(url, method), options),
  },
  'async-retry': {
    usual: { retries: 3 },
    faults: FOREVER,
    send: (library, url, method, options, code) =>
      main(library)(
        (bail) => work(url, method).catch((error) => code?.(error, (stop) => [bail(stop)]) ?? Promise.reject(error)),
        options,
      ),
  },
  'promise-retry': {
    usual: { retries: 3 },
    faults: FOREVER,
    send: (library, url, method, options) => main(library)((retry) => work(url, method).catch(retry), options),
  },
  retry: {
    usual: { retries: 3 },
    faults: FOREVER,
    send: (library, url, method, options) =>
      new Promise((resolve, reject) => {
        const operation = main(library).operation(options)
        operation.attempt(() => work(url, method).then(resolve, (error) => operation.retry(error) || reject(error)))
      }),
  },
  'exponential-backoff': {
    usual: { numOfAttempts: 4 },
    faults: { limit: { numOfAttempts: 10 }, backOff: { maxDelay: 0 }, capWaits: { startingDelay: LONG } },
    send: (library, url, method, options) => library.backOff(() => work(url, method), options),
  },
  cockatiel: {
    usual: { maxAttempts: 3, backoff: [100, 200, 400] },
    faults: { limit: { maxAttempts: 9 }, backOff: { backoff: [0] }, capWaits: { backoff: [LONG] } },
    scope: ({ ExponentialBackoff, handleWhen }) => ({ ExponentialBackoff, handleWhen }),
    send(library, url, method, options, policy = library.handleAll) {
      const backoff = Array.isArray(options.backoff) ? new library.IterableBackoff(options.backoff) : options.backoff
      return library.retry(policy, { ...options, backoff }).execute(() => work(url, method))
    },
  },
  'axios-retry': {
    usual: { retries: 3, retryDelay: (count) => 100 * 2 ** count },
    faults: {
      limit: { retries: 9 },
      stopOnClientError: { retryCondition: () => true },
      backOff: { retryDelay: () => 0 },
    },
    scope: (library) => ({ axiosRetry: main(library) }),
    send(library, url, method, options) {
      const client = axios.create({ proxy: false })
      main(library)(client, options)
      return client.request({ url, method })
    },
  },
  got: {
    usual: { retry: { limit: 3 } },
    faults: {
      limit: { retry: { limit: 9 } },
      stopOnClientError: { retry: { statusCodes: [404, 429, 503] } },
      protectWrites: { retry: { methods: ['GET', 'POST'] } },
      backOff: { retry: { calculateDelay: ({ computedValue }) => Math.min(computedValue, 1) } },
      jitter: { retry: { calculateDelay: ({ computedValue }) => Math.floor(computedValue / 1000) * 1000 } },
      honourHint: { retry: { calculateDelay: ({ computedValue }) => Math.min(computedValue, 100) } },
      capWaits: { retry: { calculateDelay: ({ computedValue }) => computedValue * 100 } },
    },
    send: (library, url, method, options) => main(library)(url, { method, ...options }),
  },
  ky: {
    usual: { retry: { limit: 3 } },
    faults: {
      limit: { retry: { limit: 9 } },
      stopOnClientError: { retry: { statusCodes: [404, 429, 503] } },
      protectWrites: { retry: { methods: ['get', 'post'] } },
      backOff: { retry: { backoffLimit: 1 } },
      honourHint: { retry: { afterStatusCodes: [], maxRetryAfter: 10 } },
      capWaits: { retry: { delay: () => LONG } },
    },
    send: (library, url, method, options) => main(library)(url, { method, timeout: false, ...options }),
  },
  undici: {
    usual: { maxRetries: 3, errorCodes: ['ECONNRESET', 'UND_ERR_SOCKET'] },
    faults: {
      limit: { maxRetries: 9 },
      stopOnClientError: { statusCodes: [404, 429, 503] },
      protectWrites: { methods: ['GET', 'POST'] },
      backOff: { minTimeout: 1, timeoutFactor: 1 },
      honourHint: { maxTimeout: 100 },
    },
    async send({ Agent, RetryAgent }, origin, method, options) {
      const agent = new Agent()
      try {
        const { statusCode, body } = await new RetryAgent(agent, options).request({ origin, path: '/', method })
        await body.dump()
        if (statusCode !== 200) throw Object.assign(new Error('not ok'), { statusCode })
      } finally {
        await agent.destroy()
      }
    },
  },
  gaxios: {
    usual: { retryConfig: { retry: 3 } },
    faults: {
      limit: { retryConfig: { retry: 9, noResponseRetries: 9 } },
      stopOnClientError: { retryConfig: { statusCodesToRetry: [[400, 599]] } },
      protectWrites: { retryConfig: { httpMethodsToRetry: ['GET', 'POST'] } },
      backOff: { retryConfig: { retryBackoff: () => new Promise((resolve) => setTimeout(resolve, 0)) } },
      capWaits: { retryConfig: { retryBackoff: () => new Promise((resolve) => setTimeout(resolve, LONG)) } },
    },
    send: (library, url, method, options) => new library.Gaxios().request({ url, method, ...options }),
  },
  'aws-sdk': {
    usual: { maxAttempts: 4 },
    faults: { limit: { maxAttempts: 10 } },
    send({ DynamoDBClient, ListTablesCommand }, endpoint, _method, options) {
      const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' }
      const settings = { endpoint, region: 'us-east-1', credentials, defaultsMode: 'standard', ...options }
      return new DynamoDBClient(settings).send(new ListTablesCommand({}))
    },
  },
  openai: stainless,
  '@anthropic-ai/sdk': stainless,
  stripe: {
    usual: { maxNetworkRetries: 3 },
    faults: { limit: { maxNetworkRetries: 9 } },
    send(library, url, method, options) {
      const { hostname: host, port } = new URL(url)
      const stripe = new library.default('sk_test_dummy', {
        host,
        port,
        protocol: 'http',
        telemetry: false,
        ...options,
      })
      return method === 'GET' ? stripe.customers.retrieve('cus_1') : stripe.customers.create({})
    },
  },
}
