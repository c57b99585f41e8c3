import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DAY_MS } from '../../model/time.ts'
import { openEmbedded } from '../../store/connection/embedded.ts'
import { Lane } from '../../store/connection/lane.ts'
import { readParts } from '../../store/disk.ts'
import { parseStatements } from '../../store/schema/render.ts'
import { instant, raw, sql } from '../../store/sql.ts'
import { scratchDir } from '../../store/test/open.ts'
import type { Attempt } from '../../store/write/attempt.ts'
import { type Column, Name, nativeBlock, Text, Whole64 } from '../../store/write/native.ts'
import { type Pair, resourcePairs, spanPairs } from '../load/encode.ts'
import { cpuSeconds, untilQuiet } from '../load/measure.ts'

const BLOCK_ROWS = 16_000

export interface Baseline {
  /** Of its ingest. */
  cpuSeconds: number
  diskBytes: number
  rates(): Promise<unknown>
  lookup(id: string): Promise<unknown>
}

const engineCpu = (): number => cpuSeconds('self')

/** Loads the attempts into the baseline, and keeps it open for the work. */
export async function withBaseline<Result>(
  batches: Iterable<Attempt[]>,
  work: (baseline: Baseline) => Promise<Result>,
): Promise<Result> {
  const dataDir = scratchDir()
  const engine = await openEmbedded(dataDir, 8 * 2 ** 30)
  try {
    const db = await Lane.open(engine, { async_insert: 0 }, 1)
    for (const statement of parseStatements(readFileSync(new URL('baseline.sql', import.meta.url), 'utf8'))) {
      await db.command(raw(statement.text))
    }
    // Every block is made first, so that none of that work is counted.
    const files: string[] = []
    for (const rows of regrouped(batches)) {
      files.push(join(dataDir, `${files.length}.native`))
      writeFileSync(files.at(-1) as string, toBlock(rows))
    }
    const before = engineCpu()
    for (const file of files) await db.command(sql`INSERT INTO otel_traces FROM INFILE ${file} FORMAT Native`)
    await untilQuiet(engineCpu)
    const cpu = engineCpu() - before
    for (const file of files) rmSync(file)

    return await work({
      cpuSeconds: cpu,
      diskBytes: (await readParts(db, undefined)).usedBytes,
      rates: () =>
        db.query(sql`
          SELECT ServiceName, count() AS attempts, countIf(SpanAttributes['retry.attempt'] = '1') AS calls,
            countIf(SpanAttributes['retry.attempt'] != '1' AND SpanAttributes['retry.outcome'] = 'success') AS recovered,
            countIf(SpanAttributes['retry.outcome'] = 'gave_up') AS failed
          FROM otel_traces WHERE Timestamp >= ${instant(Date.now() - DAY_MS)} GROUP BY ServiceName`),
      lookup: (id) =>
        db.query(
          sql`SELECT * FROM otel_traces WHERE SpanAttributes['retry.correlation_id'] = ${id} ORDER BY Timestamp`,
        ),
    })
  } finally {
    await engine.close()
    rmSync(dataDir, { recursive: true, force: true })
  }
}

function* regrouped(batches: Iterable<Attempt[]>): Generator<Attempt[]> {
  const rows: Attempt[] = []
  for (const batch of batches) {
    rows.push(...batch)
    if (rows.length >= BLOCK_ROWS) yield rows.splice(0, BLOCK_ROWS)
  }
  if (rows.length > 0) yield rows
}

function toBlock(rows: Attempt[]): Buffer {
  const nanoseconds = BigUint64Array.from(rows, (row) => BigInt(row.startUs) * 1000n)
  return nativeBlock(
    {
      Timestamp: { type: 'DateTime64(9)', data: () => [new Uint8Array(nanoseconds.buffer)] },
      TraceId: new Text().add(rows, (row) => row.traceId),
      SpanId: new Text().add(rows, (row) => row.spanId),
      SpanName: new Name().add(rows, (row) => row.series.operation),
      SpanKind: new Name().add(rows, () => 'Internal'),
      ServiceName: new Name().add(rows, (row) => row.series.service),
      ResourceAttributes: new Attributes().add(rows, resourcePairs),
      ScopeName: new Text().add(rows, () => '@retrylens/sdk'),
      SpanAttributes: new Attributes().add(rows, spanPairs),
      Duration: new Whole64('UInt64').add(rows, (row) => row.durationUs * 1000),
      StatusCode: new Name().add(rows, (row) => (row.errorMessage ? 'Error' : 'Unset')),
      StatusMessage: new Text().add(rows, (row) => row.errorMessage),
    },
    rows.length,
  )
}

class Attributes implements Column {
  readonly type = 'Map(LowCardinality(String), String)'
  readonly #ends = new Whole64('UInt64')
  readonly #keys = new Name()
  readonly #values = new Text()
  #count = 0

  add(rows: Attempt[], pairsOf: (row: Attempt) => Pair[]): this {
    const lists = rows.map(pairsOf)
    const pairs = lists.flat()
    this.#keys.add(pairs, ([key]) => key)
    this.#values.add(pairs, ([, value]) => String(value))
    this.#ends.add(lists, ({ length }) => (this.#count += length))
    return this
  }

  /** The keys' version word comes first, then each row's end, the keys and the values. */
  data(): Uint8Array[] {
    const keys = Buffer.concat(this.#keys.data())
    return [keys.subarray(0, 8), ...this.#ends.data(), keys.subarray(8), ...this.#values.data()]
  }
}
