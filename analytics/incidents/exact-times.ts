import { LOW_QUOTA } from '../../model/figures.ts'
import { groupBy } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { edgeKey, type Series, type SeriesFilter } from '../../model/series.ts'
import { HOUR_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { callAttemptsIn } from '../../store/read/attempts.ts'
import { ERROR_PARTS, type ErrorParts, errorLine } from '../../store/read/errors.ts'
import { EDGE_COLUMNS } from '../../store/series.ts'
import { join, raw, type Sql, sql } from '../../store/sql.ts'
import { MOST_OF_A_KIND } from './events.ts'
import { scopeCondition } from './figures.ts'
import { GIVE_UPS, type Milestone, type MilestoneKind } from './milestones.ts'

const FAILED = sql`outcome != 'success'`
const LOW = sql`ifNull(quota_available < ${LOW_QUOTA} * quota_capacity, 0)`

/** Each picks one attempt's time out of a step. */
const PICKS: Record<MilestoneKind, Sql> = {
  failure: sql`minOrNullIf(ms, ${FAILED})`,
  retry: sql`minOrNullIf(ms, attempt > 1)`,
  quotaLow: sql`minOrNullIf(ms, ${LOW})`,
  quotaStop: sql`minOrNullIf(ms, stop_reason = 'quota')`,
  giveUp: sql`minOrNullIf(ms, toString(stop_reason) IN ${GIVE_UPS})`,
  lastFailure: sql`maxOrNullIf(ms, ${FAILED})`,
}

/** The steps whose attempts are read for one outage. Milestones in further ones keep their step's time. */
const MAX_STEPS = 24

type Row = Series & Record<MilestoneKind, number | null> & { stepFrom: number; errorClass: string }

/** Gives one outage's milestones the times of their attempts, and first failures their texts, while those are kept. */
export async function withExactTimes(
  store: Store,
  milestones: readonly Milestone[],
  filter: SeriesFilter,
): Promise<Milestone[]> {
  const steps = stepsToRead(milestones)
  const [{ from = 0, to = 0 } = {}] = steps
  if (steps.length === 0 || to - from >= HOUR_MS) return [...milestones]
  const scope = scopeCondition({ filter, edges: milestones.map(({ edge }) => edge) })
  const attempts = await callAttemptsIn(store, {
    ranges: steps,
    where: sql`${scope} AND (${FAILED} OR attempt > 1 OR ${LOW})`,
  })
  const rows = await store.reads.query<Row>(sql`
    WITH toUnixTimestamp64Milli(start_time) AS ms
    SELECT ${EDGE_COLUMNS}, ms - ms % ${to - from} AS stepFrom, toString(error_class) AS errorClass,
      ${join(Object.entries(PICKS).map(([kind, pick]) => sql`${pick} AS ${raw(kind)}`))}
    FROM ${attempts} GROUP BY ${EDGE_COLUMNS}, stepFrom, errorClass`)

  const byStep = groupBy(rows, (row) => `${row.stepFrom} ${edgeKey(row)}`)
  const timed = milestones.map((milestone) => {
    const { kind, errorClass, step, edge } = milestone
    const times = (byStep.get(`${step.from} ${edgeKey(edge)}`) ?? []).flatMap((row) =>
      (errorClass ?? row.errorClass) === row.errorClass ? (row[kind] ?? []) : [],
    )
    return times.length === 0
      ? milestone
      : { ...milestone, time: Math[kind === 'lastFailure' ? 'max' : 'min'](...times) }
  })
  return withErrorTexts(store, timed, scope)
}

/** The onset and the recovery matter most, and after them what came early. */
function stepsToRead(milestones: readonly Milestone[]): Range[] {
  const stepsOf = (some: readonly Milestone[]): Range[] => some.map(({ step }) => step).sort((a, b) => a.from - b.from)
  const lasts = stepsOf(milestones.filter(({ kind }) => kind === 'lastFailure'))
  const firsts = stepsOf(milestones.filter(({ kind }) => kind !== 'lastFailure'))
  return [...new Map([...lasts.slice(-1), ...firsts].map((step) => [step.from, step])).values()].slice(0, MAX_STEPS)
}

/** Texts are read only for the chosen few attempts: a storm's would not fit in memory. */
async function withErrorTexts(store: Store, milestones: Milestone[], scope: Sql): Promise<Milestone[]> {
  const failures = milestones.filter(({ kind }) => kind === 'failure').sort((a, b) => a.time - b.time)
  const shown = [...groupBy(failures, ({ edge, errorClass }) => `${errorClass} ${edge.dependency}`).values()]
  const ranges = shown
    .slice(0, 2 * MOST_OF_A_KIND)
    .flatMap((own) => own.slice(0, 1).map(({ time }) => ({ from: time, to: time + 1 })))
  if (ranges.length === 0) return milestones
  const rows = await store.reads.query<Series & { ms: number; errorClass: string; parts: ErrorParts }>(sql`
    SELECT ${EDGE_COLUMNS}, toUnixTimestamp64Milli(start_time) AS ms, toString(error_class) AS errorClass,
      argMin(${ERROR_PARTS}, (start_time, span_id)) AS parts
    FROM ${await callAttemptsIn(store, { ranges, where: sql`${scope} AND ${FAILED}` })}
    GROUP BY ${EDGE_COLUMNS}, ms, errorClass`)
  const texts = new Map(rows.map((row) => [`${row.ms} ${row.errorClass} ${edgeKey(row)}`, errorLine(row.parts)]))
  return milestones.map((one) => ({ ...one, error: texts.get(`${one.time} ${one.errorClass} ${edgeKey(one.edge)}`) }))
}
