import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Library } from '../adapters/library.ts'

export interface Manifest {
  name?: string
  version?: string
  dependencies?: Record<string, string>
  peerDependencies?: Record<string, string>
}

/** One installed copy of a library that we know. */
export interface Installed {
  name: string
  version: string
  root: string
  library: Library
  /** The files to patch that this release has, each with its patch's index. None if its version is unknown. */
  files: Map<string, number>
  /** Why its retries cannot be recorded, if they cannot. */
  problem: string | undefined
}

const PACKAGE_ROOT = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+(?=[\\/])/
const byRoot = new Map<string, Installed | undefined>()

let known: Library[] = []

/** Says which libraries to look for. The loader's thread is given them without their adapters, which it need not load. */
export function lookFor(libraries: Library[]): void {
  known = libraries
}

export function manifestIn(folder: string): Manifest | undefined {
  try {
    return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  } catch {
    return undefined
  }
}

export function libraryNamed(name: string | undefined): Library | undefined {
  return known.find((library) => library.name === name)
}

function inspect(root: string): Installed | undefined {
  // The folder's name will not do: a package can be installed under an alias.
  const { name, version = '' } = manifestIn(root) ?? {}
  const library = libraryNamed(name)
  if (!library) return undefined
  const [oldest, newest] = library.majors
  const major = Number.parseInt(version, 10)
  const covers = ([from, to]: Library['majors']): boolean => major >= from && major <= to
  const isKnown = covers(library.majors)
  const files = new Map<string, number>()
  for (const [index, patch] of library.patches.entries()) {
    if (!covers(patch.majors ?? library.majors)) continue
    for (const file of patch.files) if (existsSync(join(root, file))) files.set(file, index)
  }
  const isGap = files.size === 0 && !(library.optional && major <= newest)
  const problem = isKnown ? 'its files are not laid out as expected' : `only versions ${oldest} to ${newest} are known`
  return { name: library.name, version, root, library, files, problem: isGap ? problem : undefined }
}

/** The library that a file belongs to. */
export function installedAt(path: string): Installed | undefined {
  const root = PACKAGE_ROOT.exec(path)?.[0]
  if (!root) return undefined
  if (!byRoot.has(root)) byRoot.set(root, inspect(root))
  return byRoot.get(root)
}

/** The index of a file's patch among its library's, if it is one to patch. */
export function patchOf({ root, files }: Installed, path: string): number | undefined {
  return files.get(path.slice(root.length + 1).replaceAll('\\', '/'))
}
