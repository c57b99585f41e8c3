import type { Database } from './database.ts'
import { raw, type Sql, sql } from './sql.ts'

let lastVersion = 0

/** Rises with the clock, and with every call. */
export function nextVersion(): number {
  lastVersion = Math.max(lastVersion + 1, Date.now() * 1000)
  return lastVersion
}

/** A table that holds one JSON record a row. Saving a record again replaces it. */
export class Table<Item extends { id: string }> {
  readonly #name: string
  readonly #columnsOf: (item: Item) => object

  constructor(name: string, columnsOf: (item: Item) => object = () => ({})) {
    this.#name = name
    this.#columnsOf = columnsOf
  }

  save(db: Database, items: readonly Item[]): Promise<void> {
    const version = nextVersion()
    const rows = items.map((item) => ({ id: item.id, version, record: JSON.stringify(item), ...this.#columnsOf(item) }))
    return db.insert(this.#name, rows)
  }

  /** `order` is ORDER BY and LIMIT. */
  async find(db: Database, condition: Sql, order = sql``): Promise<Item[]> {
    const table = raw(this.#name)
    // FINAL alone would read every record ever stored. The IDs of which any version matches are found without them.
    const rows = await db.query<{ record: string }>(sql`
      SELECT record FROM ${table} FINAL
      WHERE id IN (SELECT id FROM ${table} WHERE ${condition}) AND (${condition}) ${order}`)
    return rows.map((row) => JSON.parse(row.record))
  }
}
