import { setTimeout as sleep } from 'node:timers/promises'
import { encodeProtobuf } from '../load/encode.ts'
import { memoryMib, printTable } from '../load/measure.ts'
import { mapped, sendAll } from '../load/send.ts'
import { withService } from '../load/service.ts'
import { live, traffic, USUAL } from '../load/traffic.ts'

const SPANS_A_SECOND = 10_000

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const [samples, secondsEach] = quick ? [2, 1] : [10, 60]
  await withService(async (service) => {
    const rows: number[][] = []
    const began = performance.now()
    let seconds = 0
    while (rows.length < samples) {
      const shape = { ...USUAL, seed: ++seconds, spans: SPANS_A_SECOND, timeAt: live }
      await sendAll(service.url, mapped(traffic(shape), encodeProtobuf))
      await service.get('/api/v1/rates?step=auto')
      await sleep(Math.max(0, began + seconds * 1000 - performance.now()))
      if (seconds % secondsEach !== 0) continue
      const health = await service.metrics(['retrylens_store_parts', 'retrylens_rollup_lag_seconds'])
      rows.push([(performance.now() - began) / 1000, memoryMib(service.child.pid as number, 'VmRSS'), ...health])
    }
    printTable(['Seconds', 'Memory (MiB)', 'Parts', 'Rollup lag (s)'], rows)
    await sleep(5000)
    const {
      rows: [total],
    } = await service.get('/api/v1/rates')
    if (total.attempts !== seconds * SPANS_A_SECOND)
      throw new Error(`${seconds * SPANS_A_SECOND} were sent and ${total.attempts} counted.`)
    console.log(`All ${total.attempts} attempts were counted.`)
  })
}
