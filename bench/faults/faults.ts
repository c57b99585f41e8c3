import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { cutInHalf, spoil } from '../../store/test/harm.ts'
import type { Subject } from './subject.ts'

type Random = () => number
type Fault = (subject: Subject, random: Random) => Promise<void>

const DERIVED = ['rollup_10s', 'rollup_1m', 'rollup_1h', 'dirty_buckets', 'attempt_index']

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

function dataFilesOf({ dataDir }: Subject, table: string): string[] {
  const folder = join(dataDir, 'clickhouse', 'data', 'retrylens', table)
  return readdirSync(folder)
    .filter((part) => /^(\d+|all)_/.test(part))
    .flatMap((part) => readdirSync(join(folder, part)).map((file) => join(folder, part, file)))
    .filter((file) => /\.(bin|cmrk\d|cidx)$/.test(file))
    .sort()
}

export const FAULTS = {
  kill: (subject) => subject.whileDead(() => {}),
  async pause({ service }, random) {
    service.child.kill('SIGSTOP')
    await sleep(500 + random() * 4000)
    service.child.kill('SIGCONT')
  },
  async 'clock step'({ clock }, random) {
    clock.set(pick([-40, -0.1, 0.1, 40, 450], random) ?? 0)
    await sleep(2000 + random() * 3000)
    clock.set(0)
  },
  'damaged journal': (subject, random) =>
    subject.whileDead(() =>
      harmOneOf(
        ['a', 'b'].map((name) => join(subject.dataDir, 'journal', name)),
        random,
      ),
    ),
  'damaged attempts': (subject, random) => subject.whileDead(() => harmOneOf(dataFilesOf(subject, 'attempts'), random)),
  'damaged derived table': (subject, random) =>
    subject.whileDead(() =>
      harmOneOf(
        DERIVED.flatMap((table) => dataFilesOf(subject, table)),
        random,
      ),
    ),
} satisfies Record<string, Fault>

export type FaultName = keyof typeof FAULTS
