import { type Host, hostText, isPrivate, namespaceOf, parseHost, serviceLabel } from './hosts.ts'
import { distinct, groupBy } from './lists.ts'
import { matchesPattern } from './patterns.ts'
import { edgeKey, type Series } from './series.ts'
import type { DependencyHosts } from './teams.ts'

type Edge = Omit<Series, 'operation'>

/** The Host headers that a service has been sent. Anybody who can reach it may have written them. */
export interface ServedHosts {
  environment: string
  service: string
  hosts: readonly string[]
}

export interface TargetSources {
  /** Who calls what. It says which services there are. */
  edges: readonly Edge[]
  served?: readonly ServedHosts[]
  dependencies?: readonly DependencyHosts[]
}

/** Half the world's public hosts begin with one of these, so it says nothing of whose they are. */
const COMMON_LABELS = new Set(['api', 'app', 'auth', 'login', 'web', 'www'])

const keyOf = (environment: string, name: string): string => JSON.stringify([environment, name])
const theOnly = (names: readonly string[]): string | null => (distinct(names).length === 1 ? (names[0] ?? null) : null)

/**
 * Which service answers at a dependency's name, in the caller's environment. The first source to know the name decides:
 * the configuration, the services' own names, DNS-style names, and last the hosts that services report.
 */
export class Targets {
  readonly edges: readonly Edge[]
  readonly #dependencies: readonly DependencyHosts[]
  readonly #callsOf: Map<string, Edge[]>
  readonly #callersOf: Map<string, Edge[]>
  readonly #services: Map<string, { service: string }[]>
  readonly #reports: Map<string, { service: string; host: Host }[]>
  readonly #reportsOf: Map<string, { host: Host }[]>
  readonly #named = new Map<string, string[]>()
  readonly #believed = new Map<string, string | null>()

  constructor({ edges, served = [], dependencies = [] }: TargetSources) {
    const reports = served.flatMap(({ environment, service, hosts }) =>
      hosts.flatMap((text) => parseHost(text) ?? []).map((host) => ({ environment, service, host })),
    )
    this.edges = [...new Map(edges.map((edge) => [edgeKey(edge), edge])).values()]
    this.#dependencies = dependencies
    this.#callsOf = groupBy(edges, (edge) => keyOf(edge.environment, edge.service))
    this.#callersOf = groupBy(edges, (edge) => keyOf(edge.environment, edge.dependency))
    this.#services = groupBy([...edges, ...served], (one) => keyOf(one.environment, one.service.toLowerCase()))
    this.#reports = groupBy(reports, (report) => keyOf(report.environment, hostText(report.host)))
    this.#reportsOf = groupBy(reports, (report) => keyOf(report.environment, report.service))
  }

  /** The service that answers this edge's calls. Null if none is known, or if several could be meant. */
  of(edge: Edge): string | null {
    const named = this.#byName(edge)
    const target = named.length > 0 ? theOnly(named) : this.#byReport(edge)
    // A wrapper is often named after what it calls.
    return target === edge.service ? null : target
  }

  /** Where `of` knows nothing, the one service that reports this host. Believe it only with further evidence. */
  claimant(edge: Edge): string | null {
    const host = parseHost(edge.dependency)
    if (!host || this.#byName(edge).length > 0) return null
    return theOnly((this.#reports.get(keyOf(edge.environment, hostText(host))) ?? []).map(({ service }) => service))
  }

  /** What the name itself says, which no stranger can change. */
  #byName({ environment, dependency }: Edge): string[] {
    return remembered(this.#named, keyOf(environment, dependency), () => {
      const host = parseHost(dependency)
      const configured = configuredNames(this.#dependencies, dependency, host)
      if (configured.length > 0) return configured
      const called = (name: string): string[] =>
        distinct((this.#services.get(keyOf(environment, name.toLowerCase())) ?? []).map(({ service }) => service))
      const alike = called(dependency)
      if (alike.length > 0) return alike.includes(dependency) ? [dependency] : alike
      const label = host && serviceLabel(host, environment)
      return label ? called(label).filter((service) => !this.#livesElsewhere(environment, service, host)) : []
    })
  }

  /** Namespaces reuse names such as `api`, and a service that is reached in one is not the `api` of another. */
  #livesElsewhere(environment: string, service: string, host: Host): boolean {
    const reports = this.#reportsOf.get(keyOf(environment, service)) ?? []
    const own = reports.filter((report) => serviceLabel(report.host, environment) === serviceLabel(host, environment))
    const [wanted, known] = [namespaceOf(host), own.map((report) => namespaceOf(report.host))]
    return wanted !== undefined && known.length > 0 && known.every((one) => one !== undefined && one !== wanted)
  }

  #byReport(edge: Edge): string | null {
    return remembered(this.#believed, keyOf(edge.environment, edge.dependency), () => {
      const claimant = this.#plausibleClaimant(edge)
      return claimant !== null && !this.#callsItself(claimant, edge) ? claimant : null
    })
  }

  /** Scanners send public hosts to any server that they find, so one counts only if it has the service's name. */
  #plausibleClaimant(edge: Edge): string | null {
    const [claimant, host] = [this.claimant(edge), parseHost(edge.dependency)]
    if (claimant === null || !host) return null
    const [label = ''] = host.name.split('.')
    return isPrivate(host) || (label === claimant.toLowerCase() && !COMMON_LABELS.has(label)) ? claimant : null
  }

  /** Whether the claimant calls this host, at any depth. Then it is a gateway in front of it, or was told a lie. */
  #callsItself(claimant: string, { environment, dependency }: Edge): boolean {
    const callers = new Set(this.#callersOf.get(keyOf(environment, dependency))?.map(({ service }) => service))
    const reached = new Set([claimant])
    for (const service of reached) {
      if (callers.has(service)) return true
      for (const edge of this.#callsOf.get(keyOf(environment, service)) ?? []) {
        const next = theOnly(this.#byName(edge)) ?? this.#plausibleClaimant(edge)
        if (next !== null) reached.add(next)
      }
    }
    return false
  }
}

/** A pattern without a port matches any. One that is spelt out beats those with a star. */
function configuredNames(entries: readonly DependencyHosts[], dependency: string, host: Host | undefined): string[] {
  const forms = [dependency.toLowerCase()]
  if (host) forms.push(host.name, ...(host.port ? [] : [`${host.name}:80`, `${host.name}:443`]))
  const namesWhere = (matches: (pattern: string) => boolean): string[] =>
    entries.filter(({ hosts }) => hosts.some((pattern) => matches(pattern.toLowerCase()))).map(({ name }) => name)
  const bestFirst = [
    namesWhere((pattern) => pattern === forms[0]),
    namesWhere((pattern) => forms.includes(pattern)),
    namesWhere((pattern) => forms.some((form) => matchesPattern(pattern, form))),
  ]
  return bestFirst.find((names) => names.length > 0) ?? []
}

function remembered<Value>(cache: Map<string, Value>, key: string, compute: () => Value): Value {
  if (!cache.has(key)) cache.set(key, compute())
  return cache.get(key) as Value
}
