/** A dependency's name, read as a host. */
export interface Host {
  /** In lower case, without a final dot. */
  name: string
  /** Empty for none, and for HTTP's two usual ones. */
  port: string
}

const HOST = /^([\w.-]+?|\[[\da-f:.]+\])\.?(?::(\d{1,5}))?$/
/** Domains that no public name can have. */
const PRIVATE_DOMAIN = /\.(?:svc|local|localhost|localdomain|internal|consul|lan|corp|home\.arpa)$/
const PRIVATE_ADDRESS =
  /^(?:(?:10|127)\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+$|^\[(?:::1\]|f[cd][\da-f]{2}:)/
const MAX_LENGTH = 260

/** Undefined for a name that cannot be a host, such as `Amazon S3`. */
export function parseHost(text: string): Host | undefined {
  const [, name, port = ''] = (text.length <= MAX_LENGTH && HOST.exec(text.toLowerCase())) || []
  return name === undefined ? undefined : { name, port: port === '80' || port === '443' ? '' : port }
}

export function hostText({ name, port }: Host): string {
  return port ? `${name}:${port}` : name
}

/** Whether the host can only be inside the caller's own network. */
export function isPrivate({ name }: Host): boolean {
  return /^[\w-]+$/.test(name) || PRIVATE_DOMAIN.test(name) || PRIVATE_ADDRESS.test(name)
}

/** The Kubernetes namespace in `checkout.prod.svc.cluster.local`. */
export function namespaceOf({ name }: Host): string | undefined {
  return /\.([\w-]+)\.svc(?:\.|$)/.exec(name)?.[1]
}

/**
 * The service's name in a host of service discovery. A public host has none: `checkout.stripe.com` is not our
 * `checkout`.
 */
export function serviceLabel({ name }: Host, environment: string): string | undefined {
  // A pod's name or a Consul tag may come before the service's.
  const discovered = /([\w-]+)\.(?:[\w-]+\.svc(?:\.|$)|service\.(?:[\w-]+\.)?consul$)/.exec(name)?.[1]
  if (discovered) return discovered
  const [first, ...domain] = name.split('.')
  const local = domain.length === 0 || PRIVATE_DOMAIN.test(name) || domain.join('.') === environment.toLowerCase()
  return local ? first : undefined
}
