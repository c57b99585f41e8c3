import { ERROR_CLASSES, type ErrorClass } from '@retrylens/sdk/attributes'
import { groupBy } from '../../model/lists.ts'
import { edgeKey, type Series } from '../../model/series.ts'
import { surprise } from '../../model/surprise.ts'
import { HOUR_MS } from '../../model/time.ts'
import type { TimeSeries } from '../../model/time-series.ts'
import type { Database } from '../../store/database.ts'
import { startsInAny } from '../../store/read/attempts.ts'
import { ERROR_PARTS, type ErrorParts, errorLine } from '../../store/read/errors.ts'
import { ROW_BUDGET, storedRows } from '../../store/read/sample.ts'
import { edgeCondition, seriesCondition } from '../../store/series.ts'
import { join, raw, type Sql, sql } from '../../store/sql.ts'
import type { Episode } from './episodes.ts'

export const LOW_QUOTA = 0.5

/** Each picks one attempt's time out of a slot. */
const MARKS = {
  failure: sql`minOrNullIf(ms, outcome != 'success')`,
  retry: sql`minOrNullIf(ms, attempt > 1)`,
  quotaLow: sql`minOrNullIf(ms, ifNull(quota_available < ${LOW_QUOTA} * quota_capacity, 0))`,
  quotaStop: sql`minOrNullIf(ms, stop_reason = 'quota')`,
  giveUp: sql`minOrNullIf(ms, outcome = 'gave_up' AND stop_reason NOT IN ('permanent', 'aborted'))`,
  lastFailure: sql`maxOrNullIf(ms, outcome != 'success')`,
}
export type Mark = keyof typeof MARKS

/** Something that happened to one edge. The rollups give its slot, and the attempts then its exact time. */
export interface Moment {
  mark: Mark
  track: TimeSeries
  slot: number
  time: number
  errorClass?: ErrorClass
  error?: string | null
}

export function momentsOf({ track, first, end }: Episode): Moment[] {
  const moments: Moment[] = []
  const add = (mark: Mark, happened: (from: number, to: number) => unknown, errorClass?: ErrorClass): void => {
    let slot = first
    // Retries and give-ups trail the failures that cause them.
    while (slot <= end && !happened(slot, slot + 1)) slot++
    if (slot <= end) moments.push({ mark, track, slot, time: slot * track.grid.stepMs, errorClass })
  }
  for (const errorClass of ERROR_CLASSES) {
    const count = `class:${errorClass}` as const
    // The usual 404s are no part of an outage.
    const usual = track.sum(count, track.grid.first, first) / track.sum('attempts', track.grid.first, first)
    if (usual > 0 && surprise(track.sum(count, first, end), track.sum('attempts', first, end), usual * 1.5) < 3)
      continue
    add('failure', (from, to) => track.sum(count, from, to), errorClass)
  }
  add('retry', (from, to) => track.sum('retries', from, to))
  add('quotaLow', (from, to) => (track.lowestQuota(from, to) ?? 1) < LOW_QUOTA)
  add('quotaStop', (from, to) => track.sum('stop:quota', from, to))
  add(
    'giveUp',
    (from, to) =>
      track.sum('failed', from, to) - track.sum('stop:permanent', from, to) - track.sum('stop:aborted', from, to),
  )
  return [...moments, { mark: 'lastFailure', track, slot: end - 1, time: end * track.grid.stepMs }]
}

/** How many attempts one timeline may read, by time and by number. Further moments keep their slot's time. */
const MAX_READ_MS = 2 * HOUR_MS
const MAX_READ_ROWS = 6 * ROW_BUDGET

type Row = Series & Record<Mark, number | null> & { slot: number; errorClass: string; parts: ErrorParts }

/** Sets exact times and error texts, where the attempts are still stored. */
export async function sharpen(
  db: Database,
  moments: readonly Moment[],
  stepMs: number,
  operation: string | undefined,
): Promise<void> {
  const all = moments.map(({ slot }) => slot)
  // The onset and the recovery matter most.
  const ends = all.length > 0 ? [all.reduce((a, b) => Math.min(a, b)), all.reduce((a, b) => Math.max(a, b))] : []
  const wanted = [...new Set([...ends, ...all])]
    .slice(0, MAX_READ_MS / stepMs)
    .map((slot) => ({ from: slot * stepMs, to: (slot + 1) * stepMs }))
  const ranges = wanted.slice(0, (wanted.length * MAX_READ_ROWS) / (await storedRows(db, wanted)))
  if (ranges.length === 0) return
  const marks = Object.entries(MARKS).map(([mark, pick]): Sql => sql`${pick} AS ${raw(mark)}`)
  const rows = await db.query<Row>(sql`
    WITH toUnixTimestamp64Milli(start_time) AS ms
    SELECT environment, service, dependency, intDiv(ms, ${stepMs}) AS slot, toString(error_class) AS errorClass,
      ${join(marks)}, argMin(${ERROR_PARTS}, ms) AS parts
    FROM attempts
    WHERE ${startsInAny(ranges)}
      AND (outcome != 'success' OR attempt > 1 OR quota_available < ${LOW_QUOTA} * quota_capacity)
      AND ${edgeCondition(moments.map(({ track }) => track.series))} AND ${seriesCondition({ operation })}
    GROUP BY environment, service, dependency, slot, errorClass`)

  const bySlot = groupBy(rows, (row) => `${row.slot} ${edgeKey(row)}`)
  for (const moment of moments) {
    const { mark, errorClass } = moment
    const found = (bySlot.get(`${moment.slot} ${moment.track.key}`) ?? [])
      .filter((row) => row[mark] !== null && (errorClass ?? row.errorClass) === row.errorClass)
      .sort((a, b) => (a[mark] ?? 0) - (b[mark] ?? 0))
      .at(mark === 'lastFailure' ? -1 : 0)
    moment.time = found?.[mark] ?? moment.time
    if (found && mark === 'failure') moment.error = errorLine(found.parts)
  }
}
