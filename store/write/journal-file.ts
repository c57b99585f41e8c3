import { constants, type FileHandle, open, readFile } from 'node:fs/promises'
import type { Block } from './batch.ts'
import {
  type BadRecord,
  ENTRY_BYTES,
  encodeEntry,
  entryOf,
  HEAD_BYTES,
  headOf,
  type JournalContents,
  parseJournal,
} from './journal-records.ts'

const indexOf = (path: string): string => `${path}.index`

function readIfPresent(path: string): Promise<Buffer | undefined> {
  return readFile(path).catch((error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)))
}

/** What a journal file holds. It changes nothing. */
export async function readJournalFile(path: string): Promise<JournalContents> {
  return parseJournal((await readIfPresent(path)) ?? Buffer.alloc(0), await readIfPresent(indexOf(path)))
}

/** Blocks, both on disk and in memory. The file is read only at start-up. */
export class JournalFile {
  readonly blocks: Block[]
  /** Acknowledged by an earlier process, and no longer readable. */
  readonly damaged: BadRecord[]
  /** Where the last record ends. Whatever lies beyond it is overwritten by the next. */
  size: number
  readonly #file: FileHandle
  readonly #index: FileHandle
  #lastChange: Promise<unknown> = Promise.resolve()

  private constructor(file: FileHandle, index: FileHandle, { blocks, damaged, entries }: JournalContents) {
    this.#file = file
    this.#index = index
    this.blocks = blocks
    this.damaged = damaged
    this.size = entries.reduce((size, { length }) => size + length, 0)
  }

  static async open(path: string): Promise<JournalFile> {
    const contents = await readJournalFile(path)
    const create = (name: string): Promise<FileHandle> => open(name, constants.O_RDWR | constants.O_CREAT, 0o600)
    const journal = new JournalFile(await create(path), await create(indexOf(path)), contents)
    await journal.#writeIndex(Buffer.concat(contents.entries.map(encodeEntry)), 0)
    return journal
  }

  append(block: Block): Promise<void> {
    return this.#inTurn(async () => {
      const entry = entryOf(block, this.size)
      const { bytesWritten } = await this.#file.writev([headOf(block), block.rows], this.size)
      if (bytesWritten < entry.length) throw new Error('The journal could not be written: the disk is full.')
      await this.#file.datasync()
      await this.#writeIndex(encodeEntry(entry), (this.blocks.length + this.damaged.length) * ENTRY_BYTES)
      this.blocks.push(block)
      this.size += entry.length
    })
  }

  /** Hands over the records, once any append in progress has ended, and forgets them when `store` succeeds. */
  empty(store: (blocks: Block[], damaged: BadRecord[]) => Promise<void>): Promise<void> {
    return this.#inTurn(async () => {
      if (this.size === 0) return
      await store(this.blocks, this.damaged)
      // An index that outlived its records would call them damaged.
      await this.#index.truncate(0)
      await this.#index.datasync()
      // Overwriting costs less than growing, so the file keeps its last size and only its first record is spoiled.
      // Old records that a crash brings back are stored twice, which changes nothing.
      await this.#file.write(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0)
      await this.#file.truncate(this.size)
      this.blocks.length = this.damaged.length = this.size = 0
    })
  }

  close(): Promise<void> {
    return this.#inTurn(() =>
      this.#file.truncate(this.size).finally(() => Promise.all([this.#file.close(), this.#index.close()])),
    )
  }

  /** Whole records are found without the index, so it is not synced, and a full disk may leave it short. */
  async #writeIndex(entries: Buffer, position: number): Promise<void> {
    await this.#index.write(entries, 0, entries.length, position).catch(() => {})
  }

  #inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.#lastChange.then(change)
    this.#lastChange = done.catch(() => {})
    return done
  }
}
