import { ServedHosts } from './inbound/hosts.ts'
import { shared } from './shared.ts'

/** What this process watches, which every export reports. Whoever learns something adds it here. */
export const coverage = shared('coverage', () => ({
  /** Each as `name@version`. */
  hookedLibraries: new Set<string>(),
  missedLibraries: new Set<string>(),
  servedHosts: new ServedHosts(),
}))
