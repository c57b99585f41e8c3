import { FOLDED_NAME } from '@retrylens/sdk/attributes'
import { idFolder } from '@retrylens/sdk/names/routes'
import type { OperationSeries } from '../model/series.ts'
import { LIMITS } from './limits.ts'

/** The series of one service in one environment. */
export class ServiceSeries {
  readonly environment: string
  readonly service: string
  readonly #registry: SeriesRegistry
  readonly #byDependency = new Map<string, Map<string, OperationSeries>>()
  #count = 0
  #folding = false

  constructor(environment: string, service: string, registry: SeriesRegistry) {
    this.environment = environment
    this.service = service
    this.#registry = registry
  }

  known(dependency: string, operation: string): OperationSeries | undefined {
    return this.#byDependency.get(dependency)?.get(operation)
  }

  /** The series itself while there is room; then its dependency's catch-all; then the service's. */
  series(dependency: string, name: string): OperationSeries {
    const operation = this.#registry.foldIds(`${this.service} ${dependency}`, name)
    const known = this.known(dependency, operation)
    if (known) return known
    const { maxPerService, isFull } = this.#registry
    if (this.#count < maxPerService && !isFull) return this.#add(dependency, operation)

    if (!this.#folding) this.#registry.onFolding(this.environment, this.service)
    this.#folding = true
    const keepsName =
      this.#byDependency.has(dependency) || (this.#count < maxPerService + LIMITS.foldedDependencies && !isFull)
    const kept = keepsName ? dependency : FOLDED_NAME
    return this.known(kept, FOLDED_NAME) ?? this.#add(kept, FOLDED_NAME)
  }

  #add(dependency: string, operation: string): OperationSeries {
    const series = { environment: this.environment, service: this.service, dependency, operation }
    const operations = this.#byDependency.get(dependency) ?? new Map<string, OperationSeries>()
    this.#byDependency.set(dependency, operations.set(operation, series))
    this.#count++
    this.#registry.size++
    return series
  }
}

/** Bounds the number of series, so that an ID in an operation's name cannot swell the rollups. */
export class SeriesRegistry {
  readonly maxPerService: number
  readonly onFolding: (environment: string, service: string) => void
  readonly #services = new Map<string, ServiceSeries>()
  readonly foldIds = idFolder()
  size = 0

  constructor(maxPerService: number, onFolding: SeriesRegistry['onFolding']) {
    this.maxPerService = maxPerService
    this.onFolding = onFolding
  }

  get isFull(): boolean {
    return this.size >= LIMITS.seriesInAll
  }

  service(environment: string, service: string): ServiceSeries {
    const key = `${environment.length}:${environment}${service}`
    let known = this.#services.get(key)
    if (known) return known
    const isCatchAll = environment === FOLDED_NAME && service === FOLDED_NAME
    if (this.#services.size >= LIMITS.services && !isCatchAll) return this.service(FOLDED_NAME, FOLDED_NAME)
    known = new ServiceSeries(environment, service, this)
    this.#services.set(key, known)
    return known
  }
}
