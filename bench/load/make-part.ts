// A program that `withPrepared` starts. Its arguments are a `Load` as JSON, and the file to write.
import { appendFileSync, writeFileSync } from 'node:fs'
import type { Range } from '../../model/range.ts'
import type { Attempt } from '../../store/write/attempt.ts'
import { baselineBlock } from './baseline-block.ts'
import { ENCODERS } from './encode.ts'
import type { Spool } from './spool.ts'
import { type TrafficShape, traffic } from './traffic.ts'

export interface Load extends Omit<TrafficShape, 'timeAt'>, Range {
  encoding: keyof typeof ENCODERS
  /** Calls start at random times in the range, and not in order. */
  shuffled?: boolean
  /** Of this many spans, one is an attempt. */
  attemptEvery?: number
  /** Also makes the baseline's blocks. */
  forBaseline?: boolean
}

export interface Part {
  spool: Spool
  /** Files of the baseline's Native blocks. */
  blocks: string[]
  /** UUID correlation IDs from all through the traffic. */
  ids: string[]
  attempts: number
  /** For each span, the baseline's blocks aside. */
  makingMs: number
}

const BLOCK_ROWS = 16_000
const IDS = 100

function make(load: Load, path: string): Part {
  const { from, to, shuffled, attemptEvery = 1 } = load
  const timeAt: TrafficShape['timeAt'] = (progress, random) => from + (shuffled ? random() : progress) * (to - from)
  const part: Part = { spool: { path, contentType: '', lengths: [] }, blocks: [], ids: [], attempts: 0, makingMs: 0 }
  const unblocked: Attempt[] = []
  let began = performance.now()
  function writeBlock(): void {
    began -= performance.now()
    const file = `${path}-${part.blocks.length}.native`
    writeFileSync(file, baselineBlock(unblocked.splice(0, BLOCK_ROWS)))
    part.blocks.push(file)
    began += performance.now()
  }

  for (const batch of traffic({ ...load, timeAt })) {
    const { bytes, ...kind } = ENCODERS[load.encoding](batch, (index) => index % attemptEvery === 0)
    appendFileSync(path, bytes)
    Object.assign(part.spool, kind).lengths.push(bytes.length)
    part.attempts += Math.ceil(batch.length / attemptEvery)
    const correlated = batch.find((row) => row.correlationId !== row.traceId)
    if (correlated && part.ids.length < (IDS * part.attempts) / load.spans) part.ids.push(correlated.correlationId)
    if (load.forBaseline && unblocked.push(...batch) >= BLOCK_ROWS) writeBlock()
  }
  if (unblocked.length > 0) writeBlock()
  return { ...part, makingMs: (performance.now() - began) / load.spans }
}

const [load = '', path = ''] = process.argv.slice(2)
process.send?.(make(JSON.parse(load), path))
