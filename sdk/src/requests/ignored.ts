import { readHeader } from '../classify/index.ts'
import { listOf, requestSetting } from '../settings.ts'
import type { SentRequest } from './sent.ts'

/** Link-local addresses, and the other places where AWS, Google, Azure and Alibaba answer a machine about itself. */
const METADATA_ORIGIN =
  /\/\/(?:169\.254\.\d+\.\d+|\[fd00:ec2::\w+\]|\[fd20:ce::254\]|metadata(?:\.google\.internal|\.goog)\.?|168\.63\.129\.16|100\.100\.100\.200)(?::\d+)?$/i

const PLATFORM_PATH = new RegExp(
  `^/(?:${[
    // Metadata services behind another address, and Lambda's runtime.
    'computeMetadata/v1|latest/(?:api/token|meta-data)|20\\d\\d-\\d\\d-\\d\\d/(?:runtime|extension)/',
    // Datadog
    'v0\\.\\d/(?:traces|stats|config|pipeline_stats)|telemetry/proxy/|evp_proxy/|profiling/v1/|debugger/v\\d/|dogstatsd/',
    'api/v2/apmtelemetry',
    // Sentry, New Relic, Elastic, Zipkin, Application Insights, Instana, and OpenTelemetry over gRPC.
    'api/\\d+/envelope/|agent_listener/|intake/v2/events|config/v1/agents|api/v2/spans$|v2(?:\\.1)?/track$',
    'QuickPulseService\\.svc|com\\.instana\\.|opentelemetry\\.proto\\.collector\\.',
  ].join('|')})`,
)
/** An application's own API may have these paths too. */
const OTLP_PATH = /\/v1\/(?:traces|metrics|logs)$/
const AGENT_PORT = /:(?:4318|8126)$/

/** Whether a request is a metadata look-up or a telemetry agent's, our own exports included. */
export function isPlumbing(request: Pick<SentRequest, 'origin' | 'path' | 'headers'>): boolean {
  const { origin, path } = request
  if (METADATA_ORIGIN.test(origin) || PLATFORM_PATH.test(path)) return true
  if (path !== '/info' && !OTLP_PATH.test(path)) return false
  const headers = request.headers()
  if (AGENT_PORT.test(origin) || readHeader(headers, 'datadog-meta-lang') || readHeader(headers, 'x-retrylens-sent-at'))
    return true
  return /otel|opentelemetry/i.test(readHeader(headers, 'user-agent') ?? '')
}

/** A pattern without a port matches its host on any. */
export function hostMatcher(text: string): (host: string) => boolean {
  const patterns = listOf(text).map((item) => {
    const host = item.replace(/^\w+:\/\//, '').replace(/\/.*/, '')
    return host.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')
  })
  if (patterns.length === 0) return () => false
  const matcher = new RegExp(`^(?:${patterns.join('|')})(?::\\d+)?$`)
  // A dependency's name leaves out a default port.
  return (host) =>
    matcher.test(host) || (!/:\d+$/.test(host) && (matcher.test(`${host}:443`) || matcher.test(`${host}:80`)))
}

export const ignoredHosts = requestSetting('RETRYLENS_IGNORE_HOSTS', hostMatcher)
