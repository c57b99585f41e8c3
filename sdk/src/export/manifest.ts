import { readFileSync, realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, resolve } from 'node:path'

export interface Manifest {
  name?: string
  version?: string
}

function attempted<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch {
    return undefined
  }
}

/** The application may change folder before it is asked about. Its own may have been deleted. */
const startingFolder = attempted(() => process.cwd()) ?? '/'

/** The main script's real place. pm2 runs it inside a script of its own. */
function mainScript(): string {
  const [, started] = process.argv
  const isInPm2 = /[\\/]pm2[\\/]lib[\\/]ProcessContainer/.test(started ?? '')
  const path = resolve(startingFolder, (isInPm2 ? process.env.pm_exec_path : started) ?? '')
  // Node follows links, and adds the extension that `node app` leaves out.
  return attempted(() => realpathSync(path)) ?? attempted(() => createRequire(path).resolve(path)) ?? path
}

/** A package.json that only sets `type`, as in a `dist` folder, does not count. */
function nearestNamed(folder: string): Manifest | undefined {
  const text = attempted(() => new TextDecoder().decode(readFileSync(join(folder, 'package.json'))))
  const manifest = text && attempted(() => JSON.parse(text))
  if (typeof manifest?.name === 'string') return { name: manifest.name, version: manifest.version?.toString() }
  return dirname(folder) === folder ? undefined : nearestNamed(dirname(folder))
}

/** The package of the main script. For a script in node_modules, such as `next`, it is the project that installed it. */
export function mainManifest(): Manifest {
  const script = mainScript()
  const [project = script] = script.split(/[\\/]node_modules[\\/]/)
  return nearestNamed(project) ?? nearestNamed(script) ?? {}
}
