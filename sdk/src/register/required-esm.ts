import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { warnOnce } from '../recorder/index.ts'
import { installedAt, libraryNamed, type Manifest, manifestIn, patchOf } from './packages.ts'

const visited = new Set<string>()

/** The nearest package at or above `folder`, looking in `within` at each level. */
function findPackage(folder: string, within = ''): [folder: string, manifest: Manifest] | undefined {
  const manifest = manifestIn(join(folder, within))
  if (manifest && (manifest.name || manifest.dependencies)) return [join(folder, within), manifest]
  return dirname(folder) === folder ? undefined : findPackage(dirname(folder), within)
}

/** The libraries among a package's dependencies, at any depth. Each package is looked at once. */
function librariesUnder([folder, manifest]: [string, Manifest]): string[] {
  if (visited.has(folder)) return []
  visited.add(folder)
  return Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).flatMap((name) => {
    const found = findPackage(folder, join('node_modules', name))
    if (!found) return []
    const library = libraryNamed(found[1].name)
    if (!library) return librariesUnder(found)
    return library.commonJs ? [] : [library.name]
  })
}

/**
 * Without `module.registerHooks`, what a required ES module imports passes no hook at all. A library's own files can
 * be required first, so that they are patched. Any other module's imports are out of reach, and the user is told.
 */
export function beforeRequiringEsm(path: string): void {
  const installed = installedAt(path)
  if (installed) {
    if (patchOf(installed, path) !== undefined) return
    for (const file of installed.files.keys()) createRequire(path)(join(installed.root, file))
    return
  }
  const owner = findPackage(dirname(path))
  const libraries = [...new Set(owner && librariesUnder(owner))]
  if (libraries.length === 0) return
  warnOnce(
    `required ${libraries}`,
    `${path} is an ES module loaded by require(), whose imports Node ${process.versions.node} hides. If it uses ` +
      `${libraries.join(' or ')}, those retries are not recorded. Load it with import, or use Node 24.11.1 or newer.`,
  )
}
