import { closeSync, openSync, readSync } from 'node:fs'
import type { Body } from './encode.ts'

/** Bodies of one kind, one after another in a file. */
export interface Spool extends Omit<Body, 'bytes'> {
  path: string
  lengths: number[]
}

export function* bodiesIn(spools: Spool[]): Generator<Body> {
  for (const { path, lengths, ...kind } of spools) {
    const file = openSync(path, 'r')
    for (const length of lengths) {
      const bytes = Buffer.allocUnsafe(length)
      readSync(file, bytes)
      yield { ...kind, bytes }
    }
    closeSync(file)
  }
}
