import { WITH_JITTER, WITHOUT_JITTER } from './shop/retry-options.ts'

export const VERSIONS = { storefront: '5.2.0', checkout: '2.3.1', billing: '1.8.0' }
export type ServiceName = keyof typeof VERSIONS

/** The environment of the simulated past. */
export const SIMULATED = 'simulated'

/** The canary in the simulated past. It waits too briefly for `inventory`. */
export const BAD_RELEASE = {
  environment: SIMULATED,
  service: 'checkout',
  baseline: VERSIONS.checkout,
  candidate: '2.4.0',
}

/** One kind of call that the shop makes, as the simulation plays it. */
export interface Route {
  service: ServiceName
  dependency: string
  operation: string
  /** Without these options, the call goes through Retrylens's own `retry`, which has a quota. */
  pRetry?: typeof WITH_JITTER
}

export const ROUTES = {
  browse: { service: 'storefront', dependency: 'catalog', operation: 'GET /products/{id}', pRetry: WITH_JITTER },
  order: { service: 'storefront', dependency: 'checkout', operation: 'PUT /orders/{id}', pRetry: WITHOUT_JITTER },
  reserve: { service: 'checkout', dependency: 'inventory', operation: 'PUT /reservations/{id}', pRetry: WITH_JITTER },
  charge: { service: 'checkout', dependency: 'payments', operation: 'POST /charges', pRetry: WITHOUT_JITTER },
  settle: { service: 'billing', dependency: 'payments', operation: 'GET /settlements/{id}' },
} satisfies Record<string, Route>
