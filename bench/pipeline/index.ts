import { type Encoder, encodeJson, encodeProtobuf } from '../load/encode.ts'
import { figure, printTable, timed } from '../load/measure.ts'
import { mapped } from '../load/send.ts'
import { type Ingested, type Subject, withService } from '../load/service.ts'
import { spooled } from '../load/spool.ts'
import { overTheDayBefore, type TrafficShape, traffic, USUAL } from '../load/traffic.ts'
import { measureBaseline } from './baseline.ts'
import { lookupPath, RATES_BY_SERVICE, timeIncident, timeReading } from './reading.ts'
import { timeResponsiveness } from './responsiveness.ts'

const LOOKUPS = 200

const dayOf = (spans: number): TrafficShape => ({ ...USUAL, spans, timeAt: overTheDayBefore(Date.now()) })

/** UUID correlation IDs from all through the traffic. They depend on the seed and the size, not on the time. */
function sampleIds(spans: number): string[] {
  const all = [
    ...mapped(
      traffic(dayOf(spans)),
      (batch) => batch.find((row) => row.correlationId !== row.traceId)?.correlationId ?? '',
    ),
  ]
  return Array.from({ length: LOOKUPS }, (_, index) => all[Math.floor((index * all.length) / LOOKUPS)] ?? '')
}

function ingestDay(subject: Subject, spans: number, encode: Encoder): Promise<Ingested> {
  return subject.ingest(spooled(mapped(traffic(dayOf(spans)), encode)), spans)
}

async function measureCore(
  subject: Subject,
  spans: number,
  ids: string[],
): Promise<Ingested & Record<'peakMib' | 'diskBytes' | 'ratesMs' | 'lookupMs', number>> {
  const ingested = await ingestDay(subject, spans, encodeProtobuf)
  const peakMib = subject.peakMib()
  const rates = await timed(15, () => subject.get(RATES_BY_SERVICE))
  const lookup = await timed(ids.length - 1, async (run) => {
    if ((await subject.get(lookupPath(ids[run]))).sequences.length !== 1) throw new Error(`${ids[run]} was not found.`)
  })
  return {
    ...ingested,
    peakMib,
    diskBytes: Number(await subject.metrics(['retrylens_disk_used_bytes'])),
    ratesMs: rates.median,
    lookupMs: lookup.median,
  }
}

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const spans = quick ? 20_000 : 10_000_000
  const runs = quick ? 1 : 3
  const ids = sampleIds(spans)
  const perSpan = (cpuSeconds: number): number => (cpuSeconds / spans) * 1e6

  const tenth = await withService((subject) => measureCore(subject, spans / 10, sampleIds(spans / 10)))
  const { ours, reading, idle, busy, incident, busyMib } = await withService(async (subject) => ({
    ours: await measureCore(subject, spans, ids),
    reading: await timeReading(subject, ids[0] ?? '', runs),
    ...(await timeResponsiveness(subject, ids, spans, quick ? 1 : 30)),
    incident: await timeIncident(subject, runs),
    busyMib: subject.peakMib(),
  }))
  const json = await withService((subject) => ingestDay(subject, spans, encodeJson))
  const baseline = await measureBaseline(traffic(dayOf(spans)), Date.now(), ids)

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
      compared('Disk (bytes a span)', ours.diskBytes / spans, baseline.diskBytes / spans, 2 / 3),
      compared('`rates` by service over the day (ms)', ours.ratesMs, baseline.ratesMs, 1 / 20),
      compared('A sequence by correlation ID (ms)', ours.lookupMs, baseline.lookupMs, 1 / 2),
    ],
  )
  printTable(
    ['Against itself', 'Then', 'Otherwise', 'Ratio', 'At most'],
    [
      compared('Look-up at ten times the data (ms)', ours.lookupMs, tenth.lookupMs, 3),
      compared('Peak memory at ten times the data (MiB)', ours.peakMib, tenth.peakMib, 1),
      compared('Peak memory with reading and live ingest, against 1 GiB (MiB)', busyMib, 1024, 1),
      compared('`rates` p95 during full-speed ingest (ms)', busy.rates.p95, idle.rates.p95, 3),
      compared('Look-up p95 during full-speed ingest (ms)', busy.lookup.p95, idle.lookup.p95, 3),
      compared('Alert evaluation p95 during full-speed ingest (ms)', busy.evaluation.p95, idle.evaluation.p95, 3),
      compared('Longest wait to be in `rates` during full-speed ingest, against 5 s', busy.slowestCountMs / 1000, 5, 1),
    ],
  )
  printTable(
    ['Reading', 'ms', "Of the baseline's `rates`"],
    [...reading, ...incident].map(([name, ms]) => [`\`${name}\``, ms, ms / baseline.ratesMs]),
  )
}
