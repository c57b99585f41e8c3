import { execFileSync } from 'node:child_process'
import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** A process started with `env` has a wall clock that `set` moves, within a second, to some days from the true one. */
export function fakeClock(folder: string): { env: NodeJS.ProcessEnv; set(days: number): void } {
  const file = join(folder, 'offset')
  const set = (days: number): void => {
    writeFileSync(`${file}.new`, `${days < 0 ? '' : '+'}${days}d`)
    renameSync(`${file}.new`, file)
  }
  set(0)
  const env = {
    LD_PRELOAD: execFileSync('faketime', ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim(),
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_CACHE_DURATION: '1',
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
  }
  return { env, set }
}
