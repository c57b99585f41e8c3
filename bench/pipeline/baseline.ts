import { readFileSync, rmSync } from 'node:fs'
import { DAY_MS } from '../../model/time.ts'
import { openEmbedded } from '../../store/connection/embedded.ts'
import { Lane } from '../../store/connection/lane.ts'
import { readParts } from '../../store/disk.ts'
import { parseStatements } from '../../store/schema/render.ts'
import { instant, raw, sql } from '../../store/sql.ts'
import { scratchDir } from '../../store/test/open.ts'
import { cpuSeconds, untilQuiet } from '../load/measure.ts'

export interface Baseline {
  /** Of its ingest. */
  cpuSeconds: number
  diskBytes: number
  rates(): Promise<unknown>
  lookup(id: string): Promise<unknown>
}

const engineCpu = (): number => cpuSeconds('self')

/** Loads these files of Native blocks into the baseline, and keeps it open for the work. */
export async function withBaseline<Result>(
  files: string[],
  work: (baseline: Baseline) => Promise<Result>,
): Promise<Result> {
  const dataDir = scratchDir()
  const engine = await openEmbedded(dataDir, 8 * 2 ** 30)
  try {
    const db = await Lane.open(engine, { async_insert: 0 }, 1)
    for (const statement of parseStatements(readFileSync(new URL('baseline.sql', import.meta.url), 'utf8'))) {
      await db.command(raw(statement.text))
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
