import { crc32 } from 'node:zlib'
import type { Block } from './batch.ts'

/** A record is three 32-bit words (its checksum, its length, its number of buckets), the buckets, and the rows. */
export const HEAD_BYTES = 12

/**
 * What a journal file's index says of a record once that is on disk. It tells a damaged record, which was
 * acknowledged, from one that a crash tore, which was not. It also says what such a record held and where the next is.
 */
export interface Entry {
  offset: number
  length: number
  /** 0 where unknown, as are the buckets. */
  rows: number
  firstBucket: number
  lastBucket: number
}

const FIELDS = ['offset', 'length', 'rows', 'firstBucket', 'lastBucket'] as const
/** A checksum and the fields, each a 32-bit word. */
export const ENTRY_BYTES = 4 + FIELDS.length * 4

/** A record that cannot be stored. A block that the engine rejects is one too. */
export interface BadRecord {
  entry: Entry
  bytes: Buffer
}

export interface JournalContents {
  blocks: Block[]
  damaged: BadRecord[]
  entries: Entry[]
}

function checksummed(words: number[], rest: Buffer = Buffer.alloc(0)): Buffer {
  const bytes = Buffer.alloc(4 + words.length * 4)
  for (const [index, word] of words.entries()) bytes.writeUInt32LE(word, 4 + index * 4)
  const ofWords = crc32(bytes.subarray(4))
  bytes.writeUInt32LE(rest.length === 0 ? ofWords : crc32(rest, ofWords))
  return bytes
}

const isWhole = (bytes: Buffer): boolean => crc32(bytes.subarray(4)) === bytes.readUInt32LE()

export function headOf({ rows, buckets }: Block): Buffer {
  return checksummed([HEAD_BYTES + buckets.length * 4 + rows.length, buckets.length, ...buckets], rows)
}

export function entryOf({ rows, buckets }: Block, offset: number): Entry {
  return {
    offset,
    length: HEAD_BYTES + buckets.length * 4 + rows.length,
    rows: rowsIn(rows),
    firstBucket: buckets.reduce((least, bucket) => Math.min(least, bucket), buckets[0] ?? 0),
    lastBucket: buckets.reduce((most, bucket) => Math.max(most, bucket), 0),
  }
}

export const encodeEntry = (entry: Entry): Buffer => checksummed(FIELDS.map((field) => entry[field]))

/** A Native block begins with two varints: its columns, of which we have fewer than 128, and its rows. */
function rowsIn(block: Buffer): number {
  let rows = 0
  for (let at = 1; at <= 4; at++) {
    const byte = block[at] ?? 0
    rows += (byte & 0x7f) << (7 * (at - 1))
    if (byte < 0x80) break
  }
  return rows
}

/** `index` is undefined for a journal that was written before there were indexes. */
export function parseJournal(bytes: Buffer, index: Buffer | undefined): JournalContents {
  const indexed = parseIndex(index ?? Buffer.alloc(0))
  const contents: JournalContents = { blocks: [], damaged: [], entries: [] }
  for (let offset = 0; ; ) {
    const block = blockAt(bytes, offset)
    const entry = block
      ? entryOf(block, offset)
      : (indexed.find((known) => known.offset === offset) ??
        gapBefore(
          indexed.find((known) => known.offset > offset)?.offset ?? (index ? undefined : nextRecord(bytes, offset)),
          offset,
        ))
    if (!entry) return contents
    if (block) contents.blocks.push(block)
    else contents.damaged.push({ entry, bytes: bytes.subarray(offset, offset + entry.length) })
    contents.entries.push(entry)
    offset += entry.length
  }
}

function parseIndex(index: Buffer): Entry[] {
  return Array.from({ length: Math.floor(index.length / ENTRY_BYTES) }, (_, number) =>
    index.subarray(number * ENTRY_BYTES, (number + 1) * ENTRY_BYTES),
  )
    .filter(isWhole)
    .map((bytes) => Object.fromEntries(FIELDS.map((field, at) => [field, bytes.readUInt32LE(4 + at * 4)])) as never)
}

function gapBefore(next: number | undefined, offset: number): Entry | undefined {
  return next === undefined ? undefined : { offset, length: next - offset, rows: 0, firstBucket: 0, lastBucket: 0 }
}

/** Without an index, a bad record is known by a whole one just where it says that it ends. */
function nextRecord(bytes: Buffer, offset: number): number | undefined {
  const end = offset + lengthAt(bytes, offset)
  return end > offset && blockAt(bytes, end) ? end : undefined
}

const lengthAt = (bytes: Buffer, offset: number): number =>
  offset + HEAD_BYTES > bytes.length ? 0 : bytes.readUInt32LE(offset + 4)

export function blockAt(bytes: Buffer, offset: number): Block | undefined {
  const record = bytes.subarray(offset, offset + lengthAt(bytes, offset))
  if (record.length <= HEAD_BYTES || !isWhole(record)) return undefined
  const buckets = Array.from({ length: record.readUInt32LE(8) }, (_, index) =>
    record.readUInt32LE(HEAD_BYTES + index * 4),
  )
  return { buckets, rows: record.subarray(HEAD_BYTES + buckets.length * 4) }
}
