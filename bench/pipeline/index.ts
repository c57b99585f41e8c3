import { type Encoder, encodeJson, encodeProtobuf } from '../load/encode.ts'
import { timeIncident } from '../load/interfaces.ts'
import { figure, printTable, timed, timedInTurn } from '../load/measure.ts'
import { mapped } from '../load/send.ts'
import { type Ingested, type MeasuredService, withService } from '../load/service.ts'
import { spooled } from '../load/spool.ts'
import { overTheDayBefore, type TrafficShape, traffic, USUAL } from '../load/traffic.ts'
import { withBaseline } from './baseline.ts'
import { lookupPath, RATES_BY_SERVICE, timeReading } from './reading.ts'
import { timeResponsiveness } from './responsiveness.ts'

const LOOKUPS = 200

const dayOf = (spans: number): TrafficShape => ({ ...USUAL, spans, timeAt: overTheDayBefore(Date.now()) })

/** UUID correlation IDs from all through the traffic. They depend on the seed and the size, not on the time. */
function sampleIds(spans: number): string[] {
  const all = [
    ...mapped(traffic(dayOf(spans)), (batch) => batch.find((row) => row.correlationId !== row.traceId)?.correlationId),
  ].filter((id) => id !== undefined)
  return Array.from({ length: LOOKUPS }, (_, index) => all[Math.floor((index * all.length) / LOOKUPS)] ?? '')
}

function ingestDay(service: MeasuredService, spans: number, encode: Encoder): Promise<Ingested> {
  return service.ingest(spooled(mapped(traffic(dayOf(spans)), encode)), spans)
}

const lookUp =
  (service: MeasuredService, ids: string[]) =>
  async (run: number): Promise<void> => {
    if ((await service.get(lookupPath(ids[run]))).sequences.length !== 1) throw new Error(`${ids[run]} was not found.`)
  }

function measureTenth(spans: number): Promise<Record<'peakMib' | 'lookupMs', number>> {
  const ids = sampleIds(spans)
  return withService(async (service) => {
    await ingestDay(service, spans, encodeProtobuf)
    return { peakMib: service.peakMib(), lookupMs: await timed(ids.length - 1, lookUp(service, ids)) }
  })
}

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const spans = quick ? 20_000 : 10_000_000
  const runs = quick ? 1 : 3
  const ids = sampleIds(spans)
  const perSpan = (cpuSeconds: number): number => (cpuSeconds / spans) * 1e6

  const tenth = await measureTenth(spans / 10)
  const json = await withService((service) => ingestDay(service, spans, encodeJson))
  const measured = await withBaseline(traffic(dayOf(spans)), (baseline) =>
    withService(async (service) => ({
      baseline,
      ours: await ingestDay(service, spans, encodeProtobuf),
      peakMib: service.peakMib(),
      diskBytes: Number(await service.metrics(['retrylens_disk_used_bytes'])),
      rates: await timedInTurn(runs * 3, { ours: () => service.get(RATES_BY_SERVICE), baseline: baseline.rates }),
      lookup: await timedInTurn(ids.length - 1, {
        ours: lookUp(service, ids),
        baseline: (run) => baseline.lookup(ids[run] ?? ''),
      }),
      reading: await timeReading(service, ids[0] ?? '', runs),
      ...(await timeResponsiveness(service, ids, spans, quick ? 1 : 30)),
      incident: await timeIncident(service, runs),
      busyMib: service.peakMib(),
    })),
  )
  const { baseline, ours, peakMib, diskBytes, rates, lookup, reading, idle, busy, incident, busyMib } = measured

  const compared = (what: string, own: number, other: number, most: number): (string | number)[] => [
    what,
    own,
    other,
    own / other,
    `${figure(most)}: ${own / other <= most ? 'met' : 'missed'}`,
  ]
  printTable(
    [
      `Ingest of ${spans.toLocaleString('en')} spans`,
      'Spans a second',
      "Node's main thread (µs a span)",
      'Engine, disk and garbage collection (µs a span)',
    ],
    Object.entries({ Protobuf: ours, JSON: json }).map(([name, { seconds, cpuSeconds, mainThreadSeconds }]) => [
      name,
      spans / seconds,
      perSpan(mainThreadSeconds),
      perSpan(cpuSeconds - mainThreadSeconds),
    ]),
  )
  printTable(
    ['Against the baseline', 'Retrylens', 'Baseline', 'Ratio', 'At most'],
    [
      compared('Ingest CPU, protobuf (µs a span)', perSpan(ours.cpuSeconds), perSpan(baseline.cpuSeconds), 1 / 2),
      compared('Ingest CPU, JSON (µs a span)', perSpan(json.cpuSeconds), perSpan(baseline.cpuSeconds), 1),
      compared('Disk (bytes a span)', diskBytes / spans, baseline.diskBytes / spans, 2 / 3),
      compared('`rates` by service over the day (ms)', rates.ours, rates.baseline, 1 / 20),
      compared('A sequence by correlation ID (ms)', lookup.ours, lookup.baseline, 1 / 2),
    ],
  )
  printTable(
    ['Against itself', 'Then', 'Otherwise', 'Ratio', 'At most'],
    [
      compared('Look-up at ten times the data (ms)', lookup.ours, tenth.lookupMs, 3),
      compared('Peak memory at ten times the data (MiB)', peakMib, tenth.peakMib, 1),
      compared('Peak memory with reading and live ingest, against 1 GiB (MiB)', busyMib, 1024, 1),
      compared('`rates` p95 during full-speed ingest (ms)', busy.rates.p95, idle.rates.p95, 3),
      compared('Look-up p95 during full-speed ingest (ms)', busy.lookup.p95, idle.lookup.p95, 3),
      compared('Alert evaluation p95 during full-speed ingest (ms)', busy.evaluation.p95, idle.evaluation.p95, 3),
      compared('Longest wait to be in `rates` during full-speed ingest, against 5 s', busy.slowestCountMs / 1000, 5, 1),
    ],
  )
  printTable(
    ['Reading', 'ms', "Of the baseline's `rates`"],
    [...reading, ...incident].map(([name, ms]) => [`\`${name}\``, ms, ms / rates.baseline]),
  )
}
