import { mkdir, open } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { type Block, earliestOf, mayHave } from './batch.ts'
import type { Intake } from './intake.ts'
import { JournalFile, readJournalFile } from './journal-file.ts'
import type { BadRecord } from './journal-records.ts'

/** Moves a journal file's records to the tables. The damaged ones were acknowledged, and are forgotten once it resolves. */
export type StoreRecords = (blocks: Block[], damaged: BadRecord[]) => Promise<void>

/** Roughly 250,000 attempts. Larger inserts are hardly cheaper, and need more memory. */
const FULL_BYTES = 32 * 2 ** 20
/** Here senders wait, so that the journal cannot run far ahead of the tables. */
const MAX_BYTES = 48 * 2 ** 20
/** Searching the journal for more IDs than this takes longer than emptying it. */
const MAX_SEARCHED_IDS = 100

/**
 * Makes attempts durable with one append, and moves them to the tables in bulk: an insert has a fixed cost of about
 * 10 ms, and small ones leave much merging to do. One file fills while the other is emptied.
 */
export class Journal implements Intake {
  readonly #store: StoreRecords
  #filling: JournalFile
  #emptying: JournalFile
  #lastMove: Promise<unknown> = Promise.resolve()
  #nextMove: Promise<void> | undefined
  #moveFailed = false

  private constructor(files: [JournalFile, JournalFile], store: StoreRecords) {
    ;[this.#filling, this.#emptying] = files
    this.#store = store
  }

  /** What an earlier process left is moved by the first flush. */
  static async open(folder: string, store: StoreRecords): Promise<Journal> {
    await mkdir(folder, { recursive: true, mode: 0o700 })
    const files = await Promise.all([JournalFile.open(join(folder, 'a')), JournalFile.open(join(folder, 'b'))])
    await Promise.all([folder, dirname(folder)].map(syncFolder))
    return new Journal(files, store)
  }

  async accept(block: Block): Promise<void> {
    if (this.#moveFailed || this.#filling.size >= MAX_BYTES) await this.flush()
    await this.#filling.append(block)
    // Its failure shows at the next call.
    if (this.#filling.size >= FULL_BYTES) this.flush().catch(() => {})
  }

  async flush(ids?: readonly string[]): Promise<void> {
    const waiting = this.#waiting()
    if (ids ? !mayHaveAny(waiting, ids) : this.#filling.size + this.#emptying.size === 0) return
    // A move that has begun may not cover the caller's attempts, so all who come meanwhile share the next.
    if (!this.#nextMove) {
      this.#nextMove = this.#lastMove.then(() => this.#move())
      this.#lastMove = this.#nextMove.then(
        () => (this.#moveFailed = false),
        () => (this.#moveFailed = true),
      )
    }
    return this.#nextMove
  }

  async flushBefore(time: number): Promise<void> {
    if (this.#waiting().some((block) => earliestOf(block) < time)) await this.flush()
  }

  /** Whatever cannot be moved now stays on disk for the next start. */
  async close(): Promise<void> {
    await this.flush().catch(() => {})
    await Promise.all([this.#filling.close(), this.#emptying.close()])
  }

  #waiting(): Block[] {
    return [...this.#emptying.blocks, ...this.#filling.blocks]
  }

  async #move(): Promise<void> {
    this.#nextMove = undefined
    // Left by a failed move or an earlier process.
    await this.#emptying.empty(this.#store)
    ;[this.#filling, this.#emptying] = [this.#emptying, this.#filling]
    await this.#emptying.empty(this.#store)
  }
}

/** The damaged records of a journal that is not open. */
export async function readJournal(folder: string): Promise<BadRecord[]> {
  const files = await Promise.all(['a', 'b'].map((name) => readJournalFile(join(folder, name))))
  return files.flatMap(({ damaged }) => damaged)
}

function mayHaveAny(blocks: Block[], ids: readonly string[]): boolean {
  if (blocks.length === 0) return false
  return ids.length > MAX_SEARCHED_IDS || ids.some((id) => blocks.some((block) => mayHave(block, id)))
}

/** A new file survives a power cut only once its folder is synced too. */
async function syncFolder(path: string): Promise<void> {
  const folder = await open(path)
  await folder.sync().finally(() => folder.close())
}
