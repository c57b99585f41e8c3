import type { Database } from './database.ts'
import { raw, type Sql, sql } from './sql.ts'

/** Lifts a version above any that a clock can give. */
const FINAL_VERSION = 2 ** 52

let lastVersion = 0

/** A table that holds one JSON record a row, beside the columns that it is looked up by. */
export class Table<Item extends { id: string }> {
  readonly #name: Sql
  readonly #columnsOf: (item: Item) => object
  readonly #isFinal: (item: Item) => boolean

  /** A record that `isFinal` can be replaced only by another that is, whichever process writes last. */
  constructor(name: string, columnsOf: (item: Item) => object = () => ({}), isFinal = (_: Item): boolean => false) {
    this.#name = raw(name)
    this.#columnsOf = columnsOf
    this.#isFinal = isFinal
  }

  /** Replaces the records with these IDs, even ones that were saved while the clock was ahead. */
  async save(db: Database, items: readonly Item[]): Promise<void> {
    if (items.length === 0) return
    // Taken before the wait, so that of two saves the later one stands.
    lastVersion = Math.max(lastVersion + 1, Date.now() * 1000)
    const byClock = lastVersion
    const rows = items.map((item) => ({
      id: item.id,
      version: this.#isFinal(item) ? FINAL_VERSION : 0,
      record: JSON.stringify(item),
      ...this.#columnsOf(item),
    }))
    const [stored] = await db.query<{ newest: number }>(
      sql`SELECT max(version % ${FINAL_VERSION}) AS newest FROM ${this.#name} WHERE id IN ${rows.map(({ id }) => id)}`,
    )
    const newest = stored?.newest ?? 0
    for (const row of rows) row.version += newest > lastVersion ? newest + 1 : byClock
    await db.insert(this.#name.text, rows)
  }

  /** The records whose newest version meets the condition. `order` is ORDER BY and LIMIT. */
  async find(db: Database, condition: Sql, order = sql``): Promise<Item[]> {
    const rows = await this.select<{ record: string }>(db, sql`record`, condition, order)
    return rows.map((row) => JSON.parse(row.record))
  }

  /**
   * Columns or aggregates of the records whose newest version meets the condition. `rest` is all that follows WHERE.
   * With an index behind the condition, the other records cost nothing.
   */
  select<Row>(db: Database, columns: Sql, condition: Sql, rest = sql``): Promise<Row[]> {
    // FINAL alone would read every record ever stored. The IDs of which any version matches are found without it.
    return db.query<Row>(sql`
      SELECT ${columns} FROM ${this.#name} FINAL
      WHERE id IN (SELECT id FROM ${this.#name} WHERE ${condition}) AND (${condition}) ${rest}`)
  }
}
