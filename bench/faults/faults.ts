import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { cutInHalf, spoil } from '../../store/test/harm.ts'
import type { RestartableService } from './restartable-service.ts'

type Random = () => number
type Fault = (service: RestartableService, random: Random) => Promise<void>

const DERIVED = ['rollup_10s', 'rollup_1m', 'rollup_1h', 'edges_10s', 'edges_1m', 'dirty_buckets', 'attempt_index']

const pick = <Item>(items: Item[], random: Random): Item | undefined => items[Math.floor(random() * items.length)]

/** Flips a bit, spoils a byte or cuts one of the files. */
function harmOneOf(files: string[], random: Random): void {
  const file = pick(
    files.filter((path) => statSync(path).size > 0),
    random,
  )
  const [how, where] = [random(), random()]
  if (file === undefined) return
  if (how < 0.3) cutInHalf(file)
  else spoil(file, where, how < 0.65 ? 0x10 : 0xff)
}

function dataFilesOf({ dataDir }: RestartableService, table: string): string[] {
  const folder = join(dataDir, 'clickhouse', 'data', 'retrylens', table)
  return readdirSync(folder)
    .filter((part) => /^(\d+|all)_/.test(part))
    .flatMap((part) => readdirSync(join(folder, part)).map((file) => join(folder, part, file)))
    .filter((file) => /\.(bin|cmrk\d|cidx)$/.test(file))
    .sort()
}

export const FAULTS = {
  kill: (service) => service.whileDead(() => {}),
  async pause({ running: service }, random) {
    service.child.kill('SIGSTOP')
    await sleep(500 + random() * 4000)
    service.child.kill('SIGCONT')
  },
  async 'clock step'({ clock }, random) {
    clock.set(pick([-40, -0.1, 0.1, 40, 450], random) ?? 0)
    await sleep(2000 + random() * 3000)
    clock.set(0)
  },
  'damaged journal': (service, random) =>
    service.whileDead(() =>
      harmOneOf(
        ['a', 'b'].map((name) => join(service.dataDir, 'journal', name)),
        random,
      ),
    ),
  'damaged attempts': (service, random) => service.whileDead(() => harmOneOf(dataFilesOf(service, 'attempts'), random)),
  'damaged derived table': (service, random) =>
    service.whileDead(() =>
      harmOneOf(
        DERIVED.flatMap((table) => dataFilesOf(service, table)),
        random,
      ),
    ),
} satisfies Record<string, Fault>

export type FaultName = keyof typeof FAULTS
