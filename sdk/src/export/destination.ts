import type { Attributes } from '@opentelemetry/api'
import { warnOnce } from '../recorder/warn.ts'
import { isDisabled } from '../settings.ts'
import { resourceOf, type ServiceOptions, serviceInEnvironment } from './resource.ts'
import type { Collector } from './transport.ts'

export interface ExportOptions extends ServiceOptions {
  /** The service's address. Default: `RETRYLENS_ENDPOINT`, else `http://127.0.0.1:4318`. */
  endpoint?: string | undefined
  /** Default: `RETRYLENS_INGEST_TOKEN`. */
  token?: string | undefined
}

/** Where attempts go, and under what name. Both are asked for each request, since settings may arrive late. */
export interface Destination {
  /** Undefined while nothing is to be sent. */
  collector(): Collector | undefined
  resource(): Attributes
}

const DEFAULT_ENDPOINT = 'http://127.0.0.1:4318'

/** The options that this thread's environment stands for. */
export function optionsInEnvironment(): ExportOptions {
  const { RETRYLENS_ENDPOINT: endpoint, RETRYLENS_INGEST_TOKEN: token } = process.env
  return { endpoint, token, ...serviceInEnvironment() }
}

function collectorOf({ endpoint, token }: ExportOptions): Collector | undefined {
  if (isDisabled()) return undefined
  const address = (endpoint || process.env.RETRYLENS_ENDPOINT)?.trim() || DEFAULT_ENDPOINT
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    const source = endpoint ? 'The endpoint option' : 'RETRYLENS_ENDPOINT'
    warnOnce('endpoint', `${source} must be a URL like ${DEFAULT_ENDPOINT}. Nothing is sent to it.`)
    return undefined
  }
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/?$/, '/v1/traces')
  return { url: url.href, token: (token ?? process.env.RETRYLENS_INGEST_TOKEN)?.trim() }
}

export function destinationOf(options: () => ExportOptions): Destination {
  return { collector: () => collectorOf(options()), resource: () => resourceOf(options()) }
}
