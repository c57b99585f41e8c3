import { gzipSync } from 'node:zlib'
import { SERIES_KEYS } from '../../model/series.ts'
import { HOUR_MS } from '../../model/time.ts'
import { spawnRetrylens, spawnService } from '../../test/service.ts'
import { type Encoder, encodeJson, encodeProtobuf } from '../load/encode.ts'
import { printTable, timed } from '../load/measure.ts'
import { mapped } from '../load/send.ts'
import { withService } from '../load/service.ts'
import { spooled } from '../load/spool.ts'
import { live, type TrafficShape, traffic, USUAL } from '../load/traffic.ts'

interface Case extends Partial<TrafficShape> {
  encode?: Encoder
  /** Of this many spans, one is an attempt. */
  attemptEvery?: number
  gzip?: boolean
}

/** Traffic that the pipeline was not tuned to. Each case changes one thing in the first. */
const CASES: Record<string, Case> = {
  'The usual traffic': {},
  'All within a few seconds': { timeAt: live },
  'JSON with gzip': { encode: encodeJson, gzip: true },
  'One span a request': { spansPerRequest: 1, spans: 10_000 },
  '5,000 series': { series: 5000 },
  'A storm: everything fails': { retriedShare: 1, failsAgain: 1 },
  'A storm of long error texts, all different': { retriedShare: 1, failsAgain: 1, messageLength: 1000, spans: 250_000 },
  '95% of spans are not attempts': { attemptEvery: 20 },
  'Late: any time in the last hour': { timeAt: (_, random) => Date.now() - 60_000 - random() * (HOUR_MS - 120_000) },
}

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const rows: (string | number)[][] = []
  for (const [name, { encode = encodeProtobuf, attemptEvery = 1, gzip, ...changes }] of Object.entries(CASES)) {
    const start = Date.now() - HOUR_MS + 60_000
    const shape = {
      ...USUAL,
      spans: 500_000,
      timeAt: (progress: number) => start + progress * (HOUR_MS - 120_000),
      ...changes,
    }
    if (quick) shape.spans /= 200
    let attempts = 0
    const bodies = spooled(
      mapped(traffic(shape), (batch) => {
        attempts += Math.ceil(batch.length / attemptEvery)
        const body = encode(batch, (index) => index % attemptEvery === 0)
        return gzip ? { ...body, bytes: gzipSync(body.bytes, { level: 1 }) } : body
      }),
    )
    await withService(async (service) => {
      const { cpuSeconds, seconds } = await service.ingest(bodies, attempts, gzip ? { 'content-encoding': 'gzip' } : {})
      const reads = []
      for (const path of [`rates?groupBy=${SERIES_KEYS}`, 'sequences', 'findings', 'timeline'])
        reads.push(await timed(quick ? 1 : 3, () => service.get(`/api/v1/${path}`)))
      rows.push([name, (cpuSeconds / shape.spans) * 1e6, shape.spans / seconds, service.peakMib(), ...reads])
    })
  }
  printTable(
    [
      'Traffic',
      'CPU (µs a span)',
      'Spans a second',
      'Peak MiB',
      '`rates` by series (ms)',
      '`sequences` (ms)',
      '`findings` (ms)',
      '`timeline` (ms)',
    ],
    rows,
  )

  const startUp = await withService(async ({ kill, dataDir }) => {
    await kill()
    return timed(quick ? 1 : 5, async () => (await spawnService(['--data-dir', dataDir])).kill())
  })
  const help = await timed(quick ? 1 : 5, () => spawnRetrylens(['--help']).exited)
  printTable(
    ['Start-up', 'ms'],
    [
      ['`retrylens serve`, started and stopped', startUp],
      ['`retrylens --help`', help],
    ],
  )
}
