import { constants, type FileHandle, open } from 'node:fs/promises'
import { crc32 } from 'node:zlib'
import type { Block } from './batch.ts'

/** A record is three 32-bit words (its checksum, its length, its number of buckets), the buckets, and the rows. */
const HEAD_BYTES = 12

/** Blocks, both on disk and in memory. The file is read only at start-up. */
export class JournalFile {
  readonly blocks: Block[] = []
  /** Where the last whole record ends. Whatever lies beyond it is overwritten by the next. */
  size = 0
  readonly #file: FileHandle
  #lastChange: Promise<unknown> = Promise.resolve()

  private constructor(file: FileHandle) {
    this.#file = file
  }

  /** Takes up the whole records. One that a crash tore was never acknowledged. */
  static async open(path: string): Promise<JournalFile> {
    const journal = new JournalFile(await open(path, constants.O_RDWR | constants.O_CREAT, 0o600))
    const stored = await journal.#file.readFile()
    for (let record = firstRecord(stored); record; record = firstRecord(stored.subarray(journal.size))) {
      journal.blocks.push(toBlock(record))
      journal.size += record.length
    }
    return journal
  }

  append(block: Block): Promise<void> {
    return this.#inTurn(async () => {
      const head = headOf(block)
      const length = head.length + block.rows.length
      const { bytesWritten } = await this.#file.writev([head, block.rows], this.size)
      if (bytesWritten < length) throw new Error('The journal could not be written: the disk is full.')
      await this.#file.datasync()
      this.blocks.push(block)
      this.size += length
    })
  }

  /** Hands over the blocks, once any append in progress has ended, and forgets them when `store` succeeds. */
  empty(store: (blocks: Block[]) => Promise<void>): Promise<void> {
    return this.#inTurn(async () => {
      if (this.blocks.length === 0) return
      await store(this.blocks)
      // Overwriting costs less than growing, so the file keeps its last size and only its first record is spoiled.
      // Old records that a crash brings back are stored twice, which changes nothing.
      await this.#file.write(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0)
      await this.#file.truncate(this.size)
      this.blocks.length = this.size = 0
    })
  }

  close(): Promise<void> {
    return this.#inTurn(() => this.#file.truncate(this.size).finally(() => this.#file.close()))
  }

  #inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.#lastChange.then(change)
    this.#lastChange = done.catch(() => {})
    return done
  }
}

function headOf({ rows, buckets }: Block): Buffer {
  const head = Buffer.alloc(HEAD_BYTES + buckets.length * 4)
  for (const [index, word] of [0, head.length + rows.length, buckets.length, ...buckets].entries()) {
    head.writeUInt32LE(word, index * 4)
  }
  head.writeUInt32LE(crc32(rows, crc32(head.subarray(4))))
  return head
}

function firstRecord(bytes: Buffer): Buffer | undefined {
  const record = bytes.subarray(0, bytes.length < HEAD_BYTES ? 0 : bytes.readUInt32LE(4))
  return record.length > HEAD_BYTES && crc32(record.subarray(4)) === record.readUInt32LE() ? record : undefined
}

function toBlock(record: Buffer): Block {
  const buckets = Array.from({ length: record.readUInt32LE(8) }, (_, index) =>
    record.readUInt32LE(HEAD_BYTES + index * 4),
  )
  return { buckets, rows: record.subarray(HEAD_BYTES + buckets.length * 4) }
}
