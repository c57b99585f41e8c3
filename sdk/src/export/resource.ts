import { unescape as percentDecode } from 'node:querystring'
import type { Attributes } from '@opentelemetry/api'
import { PROCESS_ATTR } from '../attributes.ts'
import { coverage } from '../coverage.ts'
import { registry } from '../recorder/otel.ts'
import { setting, watchesRequests } from '../settings.ts'
import { type Manifest, mainManifest } from './manifest.ts'

/** The build fills this in. */
declare const SDK_VERSION: string | undefined

const NAME = 'service.name'
const VERSION = 'service.version'
const ENVIRONMENT = 'deployment.environment.name'
const OLD_ENVIRONMENT = 'deployment.environment'

export interface ServiceOptions {
  /** Default: `OTEL_SERVICE_NAME`, else the name in the application's own OpenTelemetry, else in its package.json. */
  serviceName?: string | undefined
  /** Default: `service.version`, from the same places. */
  serviceVersion?: string | undefined
  /** Such as `production`. Default: `deployment.environment.name` of `OTEL_RESOURCE_ATTRIBUTES` or the application. */
  environment?: string | undefined
}

type Texts = Record<string, string | undefined>

const configuredAttributes = setting('OTEL_RESOURCE_ATTRIBUTES', (text): Texts => {
  const pairs = text.matchAll(/([^=,]+)=([^,]*)/g)
  return Object.fromEntries(Array.from(pairs, ([, key = '', value = '']) => [key.trim(), percentDecode(value.trim())]))
})

function serviceIn(attributes: Texts): ServiceOptions {
  const environment = attributes[ENVIRONMENT] || attributes[OLD_ENVIRONMENT]
  return { serviceName: attributes[NAME], serviceVersion: attributes[VERSION], environment }
}

export function serviceInEnvironment(): ServiceOptions {
  const service = serviceIn(configuredAttributes())
  return { ...service, serviceName: process.env.OTEL_SERVICE_NAME?.trim() || service.serviceName }
}

interface ProviderInternals {
  getDelegate?(): { _resource?: { getRawAttributes?(): [string, unknown][] } }
}

/** No public API gives a provider's resource. This is where OpenTelemetry 2 and 3 keep it. */
function serviceInApplication(): ServiceOptions {
  const provider = registry()?.trace
  const pairs = (provider as ProviderInternals | undefined)?.getDelegate?.()._resource?.getRawAttributes?.() ?? []
  const known = pairs.filter(([, value]) => typeof value === 'string' && !value.startsWith('unknown_service'))
  // The first of two values wins there.
  return serviceIn(Object.fromEntries(known.reverse()) as Texts)
}

let manifest: Manifest | undefined

/** On Lambda, the main script is the runtime's own. */
function serviceInPackage(): ServiceOptions {
  const { AWS_LAMBDA_FUNCTION_NAME: functionName, AWS_LAMBDA_FUNCTION_VERSION: functionVersion } = process.env
  if (functionName) return { serviceName: functionName, serviceVersion: functionVersion }
  manifest ??= mainManifest()
  return { serviceName: manifest.name, serviceVersion: manifest.version }
}

/** Who is reporting, and what it watches. */
export function resourceOf(options: ServiceOptions): Attributes {
  const sources = [options, serviceInEnvironment(), serviceInApplication(), serviceInPackage()]
  const first = (key: keyof ServiceOptions): string | undefined => sources.map((source) => source[key]).find(Boolean)
  const resource = {
    'host.name': process.getBuiltinModule('node:os').hostname(),
    ...configuredAttributes(),
    [NAME]: first('serviceName') ?? 'unknown_service:node',
    [VERSION]: first('serviceVersion'),
    [ENVIRONMENT]: first('environment'),
    [PROCESS_ATTR.sdkVersion]: typeof SDK_VERSION === 'string' ? SDK_VERSION : 'source',
    [PROCESS_ATTR.watchesRequests]: watchesRequests(),
    [PROCESS_ATTR.hookedLibraries]: [...coverage.hookedLibraries].join(),
    [PROCESS_ATTR.missedLibraries]: [...coverage.missedLibraries].join(),
    [PROCESS_ATTR.servedHosts]: coverage.servedHosts.commonest().join(),
  }
  return Object.fromEntries(Object.entries(resource).filter(([, value]) => value !== undefined && value !== ''))
}
