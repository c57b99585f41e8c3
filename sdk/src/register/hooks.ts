import { coverage } from '../coverage.ts'
import { reasonOf, warnOnce } from '../recorder/index.ts'
import { LIBRARIES } from './libraries.ts'

/** What the line appended to a library's file calls. */
export const hooks = {
  /** `patch` is an index into the library's patches. */
  apply(name: string, version: string, patch: number, read: () => unknown, assign?: (adapted: unknown) => void): void {
    try {
      const adapted = LIBRARIES.find((library) => library.name === name)?.patches[patch]?.adapter(
        read() as never,
        version,
      )
      assign?.(adapted)
      coverage.hookedLibraries.add(`${name}@${version}`)
    } catch (fault) {
      hooks.missed(name, version, `it could not be hooked (${reasonOf(fault)})`)
    }
  },

  missed(name: string, version: string, why: string): void {
    coverage.missedLibraries.add(`${name}@${version}`)
    warnOnce(
      `${name}@${version}`,
      `The retries of ${name} ${version} are seen only in its HTTP requests: ${why}. It works as before.`,
    )
  },
}
