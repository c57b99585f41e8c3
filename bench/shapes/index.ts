import { SERIES_KEYS } from '../../model/series.ts'
import { HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import { spawnRetrylens, spawnService } from '../../test/service.ts'
import { printTable, timed } from '../load/measure.ts'
import { type Load, type Prepared, withPrepared } from '../load/prepare.ts'
import { type MeasuredService, withService } from '../load/service.ts'
import { bodiesIn } from '../load/spool.ts'
import { USUAL } from '../load/traffic.ts'

/** Traffic that the pipeline was not tuned to. Each case changes one thing in the first. */
const CASES: Record<string, Partial<Load> & { lastsMs?: number }> = {
  'The usual traffic': {},
  'All within a few seconds': { lastsMs: 3000 },
  'JSON with gzip': { encoding: 'gzippedJson' },
  'One span a request': { spansPerRequest: 1, spans: 10_000 },
  '5,000 series': { series: 5000 },
  'A storm: everything fails': { retriedShare: 1, failsAgain: 1 },
  'A storm of long error texts, all different': { retriedShare: 1, failsAgain: 1, messageLength: 1000, spans: 250_000 },
  '95% of spans are not attempts': { attemptEvery: 20 },
  'Late: any time in the last hour': { shuffled: true },
}

const READS = [`rates?groupBy=${SERIES_KEYS}`, 'sequences', 'findings', 'timeline']
/** Each reader goes round these, from a place of its own. */
const BUSY_READS = [...READS, 'rates?step=auto']

function loadOf({ lastsMs = HOUR_MS - 2 * MINUTE_MS, ...changes }: (typeof CASES)[string], quick: boolean): Load {
  const to = Date.now() - Math.min(lastsMs, MINUTE_MS)
  const load: Load = { ...USUAL, spans: 500_000, encoding: 'sdk', from: to - lastsMs, to, ...changes }
  return quick ? { ...load, spans: load.spans / 200 } : load
}

/** Five readers ask without a pause until the work ends, and then go round once more. Any answer but a 200 throws. */
async function whileReading({ get }: MeasuredService, work: Promise<unknown>): Promise<void> {
  let working = true
  async function read(first: number): Promise<void> {
    for (let turn = first, left = BUSY_READS.length; left > 0; turn++) {
      if (!working) left--
      await get(`/api/v1/${BUSY_READS[turn % BUSY_READS.length]}`)
    }
  }
  await Promise.all([work.finally(() => (working = false)), ...BUSY_READS.map((_, first) => read(first))])
}

async function measure({ spans }: Load, { spools, attempts }: Prepared, runs: number): Promise<number[]> {
  const alone = await withService(async (service) => {
    const { cpuSeconds, seconds } = await service.ingest(bodiesIn(spools), attempts)
    const reads = []
    for (const path of READS) reads.push(await timed(runs, () => service.get(`/api/v1/${path}`)))
    return [(cpuSeconds / spans) * 1e6, spans / seconds, ...reads, service.peakMib()]
  })
  // Another service, since the readers' CPU cannot be told from that of ingest.
  const peakMib = await withService(async (service) => {
    await whileReading(service, service.deliver(bodiesIn(spools), attempts))
    return service.peakMib()
  })
  return [...alone, peakMib]
}

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const rows: (string | number)[][] = []
  for (const [name, changes] of Object.entries(CASES)) {
    if (!name.includes(process.env.BENCH_SHAPE ?? '')) continue
    const load = loadOf(changes, quick)
    rows.push([name, ...(await withPrepared(load, (prepared) => measure(load, prepared, quick ? 1 : 3)))])
  }
  printTable(
    [
      'Traffic',
      'CPU (µs a span)',
      'Spans a second',
      '`rates` by series (ms)',
      '`sequences` (ms)',
      '`findings` (ms)',
      '`timeline` (ms)',
      'Peak MiB',
      'Peak MiB with five readers (under 1,024)',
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
