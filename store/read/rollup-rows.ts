import { groupBy } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { type Coverage, type Detail, planTiers, tiersFor } from '../rollup/plan.ts'
import { BUCKET, timeWithin } from '../rollup/source.ts'
import { TEN_SECONDS } from '../rollup/tiers.ts'
import { and, join, or, raw, type Sql, sql } from '../sql.ts'

export interface RollupQuery extends Detail {
  range: Range
  /** A condition on the names of a series. */
  where?: Sql | undefined
}

/**
 * A relation of the rollup rows that cover a range of whole 10-second buckets once. Add them up: a row may stand for a
 * bucket of any length that fits. Without `operations` it may stand for a whole edge, and there is no such column.
 */
export function rollupRows(coverage: Coverage, { range, where = sql`1`, ...detail }: RollupQuery): Sql {
  // A filter's value may hold the word too. The finer rows that it then gets add up to the same.
  const operations = detail.operations || /\boperation\b/.test(where.text)
  const planned = planTiers(range, tiersFor({ ...detail, operations }), coverage)
  // An empty range still needs the columns.
  const parts = planned.length > 0 ? planned : [{ tier: TEN_SECONDS, from: 0, to: 0 }]
  const selects = [...groupBy(parts, ({ tier }) => tier.table)].map(([table, own]) => {
    const times = own.map((part) => timeWithin(BUCKET, part))
    return sql`SELECT ${raw(operations ? '*' : '* EXCEPT (operation)')} FROM ${raw(table)} FINAL WHERE ${and([or(times), where])}`
  })
  return sql`(${join(selects, ' UNION ALL ')})`
}
