import { fork } from 'node:child_process'
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { scratchDir } from '../../store/test/open.ts'
import type { Load, Part } from './make-part.ts'
import type { Spool } from './spool.ts'

export type { Load }

export interface Prepared extends Omit<Part, 'spool'> {
  spools: Spool[]
}

/** Making spans takes longer than storing them, so each half has a process. More would make the traffic another. */
const PARTS = 2

async function makePart(load: Load, path: string): Promise<Part> {
  const maker = fork(new URL('make-part.ts', import.meta.url), [JSON.stringify(load), path])
  const failed = once(maker, 'close').then(() => Promise.reject(new Error('The spans could not be made.')))
  return (await Promise.race([once(maker, 'message'), failed]))[0]
}

/** Makes all the bodies now and keeps them on disk for the work, so that making them does not compete with it. */
export async function withPrepared<Result>(load: Load, work: (prepared: Prepared) => Promise<Result>): Promise<Result> {
  const folder = scratchDir()
  const timeAt = (part: number): number => load.from + ((load.to - load.from) * part) / PARTS
  const spansBefore = (part: number): number => Math.floor((load.spans * part) / PARTS)
  try {
    const parts = await Promise.all(
      Array.from({ length: PARTS }, (_, part) => {
        const range = load.shuffled ? {} : { from: timeAt(part), to: timeAt(part + 1) }
        const spans = spansBefore(part + 1) - spansBefore(part)
        return makePart({ ...load, ...range, spans, seed: load.seed + part }, join(folder, String(part)))
      }),
    )
    return await work({
      spools: parts.map(({ spool }) => spool),
      blocks: parts.flatMap(({ blocks }) => blocks),
      ids: parts.flatMap(({ ids }) => ids),
      attempts: parts.reduce((sum, { attempts }) => sum + attempts, 0),
      makingMs: Math.max(...parts.map(({ makingMs }) => makingMs)) / PARTS,
    })
  } finally {
    rmSync(folder, { recursive: true })
  }
}
