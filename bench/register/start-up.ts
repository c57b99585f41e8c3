import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expectNoWarning } from '../turns.ts'
import { REGISTER, type Upstream } from './upstream.ts'

const PRELOADS = [[], REGISTER, ['--import', './auto-instrumentation.mjs']]

/** Milliseconds of CPU and of wall time, for each preload. Other work on the machine only adds time, so the least counts. */
async function leastOf({ childOptions }: Upstream, rounds: number): Promise<number[][]> {
  const least: number[][] = []
  for (let round = 0; round < rounds; round++) {
    for (const [index, preload] of PRELOADS.entries()) {
      const { stdout, stderr } = await promisify(execFile)(process.execPath, [...preload, 'start-up.mjs'], childOptions)
      expectNoWarning(stderr)
      least[index] = stdout.split(' ').map((figure, column) => Math.min(+figure, least[index]?.[column] ?? Infinity))
    }
  }
  return least
}

export async function startUp(upstream: Upstream, quick: boolean): Promise<void> {
  const [bare = [], ours = [], theirs = []] = await leastOf(upstream, quick ? 1 : 5)
  const row = (column: number): object => {
    const [addedByUs = 0, addedByThem = 0] = [ours, theirs].map((each) => (each[column] ?? 0) - (bare[column] ?? 0))
    return {
      'ms without either': Math.round(bare[column] ?? 0),
      'register adds': Math.round(addedByUs),
      'auto-instrumentation adds': Math.round(addedByThem),
      ratio: Number((addedByUs / addedByThem).toFixed(2)),
    }
  }
  console.log('Start-up. Target: a ratio of at most 0.5.')
  console.table({ CPU: row(0), 'wall time': row(1) })
}
