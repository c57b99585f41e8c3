import { rmSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import fc from 'fast-check'
import { groupBy, sumOf } from '../../model/lists.ts'
import { ceilTo, floorTo, HOUR_MS } from '../../model/time.ts'
import { type Damage, holdsSpans } from '../../store/damage/record.ts'
import type { Verification } from '../../store/damage/verify.ts'
import { scratchDir } from '../../store/test/open.ts'
import { spawnRetrylens } from '../../test/service.ts'
import { printTable } from '../load/measure.ts'
import { FAULTS, type FaultName } from './faults.ts'
import { RestartableService } from './restartable-service.ts'
import { Sender } from './sender.ts'

const FULL_RUN_MS = 600_000

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const seed = Number(process.env.FAULTS_SEED ?? 1)
  const draws = fc.sample(fc.noBias(fc.nat(999_999)), { seed, numRuns: 10_000 })
  const random = (): number => (draws.pop() ?? 0) / 1_000_000
  const names = Object.keys(FAULTS) as FaultName[]
  const folder = scratchDir()
  const service = new RestartableService(folder)
  const sender = new Sender(() => service.running.url, quick ? 200 : 2000)
  try {
    await service.start()
    sender.start()
    const done: FaultName[] = []
    for (
      const endAt = performance.now() + FULL_RUN_MS;
      quick ? done.length < names.length : performance.now() < endAt;
    ) {
      await sender.untilMoreAcknowledged()
      await sleep(random() * (quick ? 1500 : 10_000))
      const name = names[quick ? done.length : Math.floor(random() * names.length)] as FaultName
      await FAULTS[name](service, random)
      done.push(name)
    }
    await sender.finish()
    await service.running.kill()
    const damage = await repair(service.dataDir)
    await service.start()
    const missing = await findMissing(service, sender.acknowledged, damage)

    printTable(
      ['Fault', 'Times'],
      [...groupBy(done, (name) => name)].map(([name, times]) => [name, times.length]),
    )
    const acknowledged = sumOf([...sender.acknowledged.values()], (spans) => spans)
    console.log(`Seed ${seed}: of ${acknowledged} acknowledged spans, ${acknowledged - missing} were counted once.`)
    console.log(`${missing} were missing, all within the losses reported. Damage was found ${damage.length} times.`)
  } finally {
    sender.abandon()
    await service.running?.kill('SIGKILL')
    rmSync(folder, { recursive: true })
  }
}

async function repair(dataDir: string): Promise<Damage[]> {
  const { child, output, exited } = spawnRetrylens(['verify', '--repair', '--json', '--data-dir', dataDir])
  let json = ''
  child.stdout?.on('data', (text) => {
    json += text
  })
  if ((await exited) !== 0) throw new Error(`The repair left something wrong:\n${output()}`)
  return (JSON.parse(json) as Verification).damage
}

/** Throws unless each span is either counted once or within a reported loss. */
async function findMissing(
  { running: service }: RestartableService,
  acknowledged: Map<number, number>,
  damage: Damage[],
): Promise<number> {
  const times = [...acknowledged.keys()]
  const range = `from=${floorTo(Math.min(...times), HOUR_MS)}&to=${ceilTo(Math.max(...times) + 1, HOUR_MS)}`
  const read = async (step: string): Promise<{ time: string; attempts: number }[]> =>
    (await service.get(`/api/v1/rates?${range}&step=${step}&percentiles=false`)).rows
  const counted = new Map((await read('10s')).map(({ time, attempts }) => [Date.parse(time), attempts]))
  const losses = damage.filter(({ source, state }) => state === 'lost' && holdsSpans(source))

  let missing = 0
  for (const bucket of new Set([...times, ...counted.keys()])) {
    const lacking = (acknowledged.get(bucket) ?? 0) - (counted.get(bucket) ?? 0)
    const isReported = losses.some(({ range }) => !range || (range.from < bucket + BUCKET_MS && bucket < range.to))
    if (lacking < 0 || (lacking > 0 && !isReported)) {
      throw new Error(`The bucket of ${new Date(bucket).toISOString()} is off by ${-lacking}, and nothing says so.`)
    }
    missing += lacking
  }
  const reported = sumOf(losses, ({ rows }) => rows ?? Number.POSITIVE_INFINITY)
  if (missing > reported) throw new Error(`${missing} spans are missing, and only ${reported} were reported.`)
  const total = sumOf([...counted.values()], (attempts) => attempts)
  for (const step of ['1m', '1h']) {
    const coarse = sumOf(await read(step), ({ attempts }) => attempts)
    if (coarse !== total) throw new Error(`Steps of ${step} count ${coarse} spans, and steps of 10s count ${total}.`)
  }
  return missing
}
