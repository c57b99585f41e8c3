import type { Database } from '../store/database.ts'

/** Rows that wait for a small table, the latest for each key. One insert runs at a time, and callers share the next. */
export class PendingRows {
  readonly #db: Database
  readonly #table: string
  #rows = new Map<string, object>()
  #lastSave: Promise<unknown> = Promise.resolve()

  constructor(db: Database, table: string) {
    this.#db = db
    this.#table = table
  }

  set(key: string, row: object): void {
    this.#rows.set(key, row)
  }

  save(): Promise<void> {
    const saved = this.#lastSave.then(async () => {
      const rows = this.#rows
      this.#rows = new Map()
      try {
        await this.#db.insert(this.#table, [...rows.values()])
      } catch (error) {
        this.#rows = new Map([...rows, ...this.#rows])
        throw error
      }
    })
    this.#lastSave = saved.catch(() => {})
    return saved
  }
}
