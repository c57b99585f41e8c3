import type { Range } from '../../model/range.ts'
import type { Database } from '../database.ts'
import { second, sql } from '../sql.ts'

export interface Change {
  /** Where the step begins whose figures changed. */
  start: number
  /** When it was last written to or rolled up, by the database's clock. */
  changedAt: number
}

interface Row extends Change {
  process: string
  newest: number
  total: number
}

/** Follows which stretches of time get new figures, whichever process stored their spans. */
export class FigureChanges {
  readonly #stepMs: number
  #seen = new Map<string, Row>()

  constructor(stepMs: number) {
    this.#stepMs = stepMs
  }

  /**
   * The steps in the range whose figures have changed since the last call, oldest first. The first call gives all that
   * changed in the last ten minutes, and maybe more. Call it before reading the figures, so that no change is missed.
   */
  async take(db: Database, { from, to }: Range): Promise<Change[]> {
    const rows = await db.query<Row>(sql`
      SELECT intDiv(toUInt32(bucket), ${this.#stepMs / 1000}) * ${this.#stepMs} AS start, toString(writer) AS process,
        max(rollup_10s) AS newest, sum(rollup_10s) AS total, toUInt32(max(touched)) * 1000 AS changedAt
      FROM dirty_buckets FINAL WHERE bucket >= ${second(from)} AND bucket <= ${second(to)}
      GROUP BY start, writer ORDER BY start`)
    const keyOf = ({ start, process }: Row): string => `${start} ${process}`
    const before = this.#seen
    this.#seen = new Map(rows.map((row) => [keyOf(row), row]))
    // A rebuild raises the marks that it covers. They fall only when old ones expire.
    return rows.filter((row) => {
      const { newest = 0, total = 0 } = before.get(keyOf(row)) ?? {}
      return row.newest > newest || row.total > total
    })
  }
}
