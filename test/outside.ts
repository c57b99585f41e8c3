import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

/** The path of a program that a test needs. Users' tests skip without it; CI fails. */
export function outsideProgram(...names: string[]): string | undefined {
  for (const name of names) {
    const found = spawnSync('which', [name], { encoding: 'utf8' })
    if (found.status === 0) return found.stdout.trim()
  }
  if (process.env.CI) throw new Error(`${names[0]} is not installed, and CI may not skip its tests`)
  console.warn(`Skipping the tests that need ${names[0]}: it is not on PATH.`)
  return undefined
}

/** The path of public test data kept beside the checkout, or undefined where there is none. CI fails. */
export function sharedPath(relative: string): string | undefined {
  const path = fileURLToPath(new URL(`../../shared/${relative}`, import.meta.url))
  if (existsSync(path)) return path
  if (process.env.CI) throw new Error(`${path} is missing, and CI may not skip its tests`)
  console.warn(`Skipping the tests that need ${path}: it does not exist.`)
  return undefined
}
