import { DAY_MS, MINUTE_MS } from '../../model/time.ts'
import { timeIncident } from '../load/interfaces.ts'
import { figure, printTable, timed, timedInTurn } from '../load/measure.ts'
import { type Load, withPrepared } from '../load/prepare.ts'
import { type Ingested, type MeasuredService, withService } from '../load/service.ts'
import { bodiesIn } from '../load/spool.ts'
import { USUAL } from '../load/traffic.ts'
import { withBaseline } from './baseline.ts'
import { lookupPath, RATES_BY_SERVICE, timeReading } from './reading.ts'
import { timeResponsiveness } from './responsiveness.ts'

export function dayOf(spans: number, encoding: Load['encoding']): Load {
  const now = Date.now()
  return { ...USUAL, spans, encoding, from: now - DAY_MS, to: now - MINUTE_MS }
}

const lookUp =
  (service: MeasuredService, ids: string[]) =>
  async (run: number): Promise<void> => {
    if ((await service.get(lookupPath(ids[run]))).sequences.length !== 1) throw new Error(`${ids[run]} was not found.`)
  }

/** A tenth of the spans, as another sender's JSON. */
function measureTenth(spans: number): Promise<{ json: Ingested; lookupMs: number }> {
  return withPrepared(dayOf(spans, 'json'), ({ spools, ids }) =>
    withService(async (service) => ({
      json: await service.ingest(bodiesIn(spools), spans),
      lookupMs: await timed(ids.length - 1, lookUp(service, ids)),
    })),
  )
}

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const spans = quick ? 20_000 : Number(process.env.BENCH_SPANS ?? 10_000_000)
  const runs = quick ? 1 : 3
  const perSpan = (cpuSeconds: number, of = spans): number => (cpuSeconds / of) * 1e6

  const { json, lookupMs: tenthLookupMs } = await measureTenth(spans / 10)
  const measured = await withPrepared({ ...dayOf(spans, 'sdk'), forBaseline: true }, (prepared) =>
    withBaseline(prepared.blocks, async (baseline) => {
      const unjudged = await withService(
        (service) => service.ingest(bodiesIn(prepared.spools), spans),
        'builtInRules: false',
      )
      return withService(async (service) => {
        const { spools, ids, makingMs } = prepared
        const ours = await service.ingest(bodiesIn(spools), spans)
        const live = { spansASecond: spans / ours.seconds / 2, seconds: quick ? 1 : 25, makingMs }
        return {
          baseline,
          ours,
          unjudged,
          diskBytes: Number(await service.metrics(['retrylens_disk_used_bytes'])),
          rates: await timedInTurn(runs * 2, { ours: () => service.get(RATES_BY_SERVICE), baseline: baseline.rates }),
          lookup: await timedInTurn(ids.length - 1, {
            ours: lookUp(service, ids),
            baseline: (run) => baseline.lookup(ids[run] ?? ''),
          }),
          reading: await timeReading(service, ids[0] ?? '', runs),
          ...(await timeResponsiveness(service, ids, live)),
          incident: await timeIncident(service, runs),
          busyMib: service.peakMib(),
        }
      })
    }),
  )
  const { baseline, ours, unjudged, diskBytes, rates, lookup, reading, idle, busy, incident, busyMib } = measured

  const compared = (what: string, own: number, other: number, most: number): (string | number)[] => [
    what,
    own,
    other,
    own / other,
    `${figure(most)}: ${own / other <= most ? 'met' : 'missed'}`,
  ]
  const ingestRow = (
    name: string,
    of: number,
    { seconds, cpuSeconds, mainThreadSeconds }: Ingested,
  ): (string | number)[] => [
    name,
    of.toLocaleString('en'),
    of / seconds,
    perSpan(mainThreadSeconds, of),
    perSpan(cpuSeconds - mainThreadSeconds, of),
    cpuSeconds / of / (baseline.cpuSeconds / spans),
  ]
  printTable(
    [
      'Ingest',
      'Spans',
      'Spans a second',
      "Node's main thread (µs a span)",
      'Engine, disk and garbage collection (µs a span)',
      "Of the baseline's CPU",
    ],
    [
      ingestRow('The SDK: protobuf with gzip', spans, ours),
      ingestRow('The same, with no alert rules', spans, unjudged),
      ingestRow("Other senders' JSON", spans / 10, json),
    ],
  )
  printTable(
    ['Against the baseline', 'Retrylens', 'Baseline', 'Ratio', 'At most'],
    [
      compared('Ingest CPU from the SDK (µs a span)', perSpan(ours.cpuSeconds), perSpan(baseline.cpuSeconds), 1 / 2),
      compared('Disk (bytes a span)', diskBytes / spans, baseline.diskBytes / spans, 2 / 3),
      compared('`rates` by service over the day (ms)', rates.ours, rates.baseline, 1 / 20),
      compared('A sequence by correlation ID (ms)', lookup.ours, lookup.baseline, 1 / 2),
    ],
  )
  printTable(
    ['Against itself', 'Then', 'Otherwise', 'Ratio', 'At most'],
    [
      compared('Look-up at ten times the data (ms)', lookup.ours, tenthLookupMs, 3),
      compared('Peak memory with reading and live ingest, against 1 GiB (MiB)', busyMib, 1024, 1),
      compared('`rates` p95 during half-speed ingest (ms)', busy.rates.p95, idle.rates.p95, 2),
      compared('Look-up p95 during half-speed ingest (ms)', busy.lookup.p95, idle.lookup.p95, 2),
      compared('Alert evaluation p95 during half-speed ingest (ms)', busy.evaluation.p95, idle.evaluation.p95, 2),
      compared('Longest wait to be in `rates` during half-speed ingest, against 5 s', busy.slowestCountMs / 1000, 5, 1),
    ],
  )
  printTable(
    ['Reading', 'ms', "Of the baseline's `rates`"],
    [...reading, ...incident].map(([name, ms]) => [`\`${name}\``, ms, ms / rates.baseline]),
  )
}
