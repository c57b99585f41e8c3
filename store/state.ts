import type { Database } from './database.ts'
import { Table } from './records.ts'
import { sql } from './sql.ts'

const table = new Table<{ id: string; value: unknown }>('store_state')

/** One value that the store's upkeep remembers between runs. */
export class State<Value> {
  readonly #id: string

  constructor(id: string) {
    this.#id = id
  }

  async read(db: Database): Promise<Value | undefined> {
    const [found] = await table.find(db, sql`id = ${this.#id}`)
    return found?.value as Value | undefined
  }

  write(db: Database, value: Value): Promise<void> {
    return table.save(db, [{ id: this.#id, value }])
  }
}
