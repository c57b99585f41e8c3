import { open, readdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { Database } from '../database.ts'
import { raw, sql } from '../sql.ts'
import { engineErrorOf } from './errors.ts'
import { faultOf, type Part } from './parts.ts'

const CHECKSUM_BYTES = 16
/** A checksum, a codec's number, and the block's size without the checksum. */
const HEAD_BYTES = CHECKSUM_BYTES + 5

/**
 * When a block's checksum fails by a single bit, the engine works out which. This turns that bit back in the part's
 * file, on this machine, and keeps the change only if the whole part then passes its checksums.
 */
export async function mendFlippedBit(db: Database, part: Part, failure: unknown): Promise<boolean> {
  // Working it out is slow, so a failure that has told of it already is not repeated.
  const error =
    failure ??
    (await db
      .query(sql`SELECT count() FROM ${raw(part.table)} WHERE _part = ${part.name} AND NOT ignore(*)`)
      .catch((met) => met))
  const message = engineErrorOf(error).message ?? ''
  const [, checksum, byte, bit] =
    /Reference: (\w{32}).*single bit flip in data block at byte (\d+), bit (\d)/s.exec(message) ?? []
  if (!checksum) return false
  // The message gives it as one number, most significant digit first.
  const stored = Buffer.from(checksum, 'hex').reverse()

  for (const name of (await readdir(part.path)).filter((file) => file.endsWith('.bin'))) {
    const file = await open(join(part.path, name), 'r+')
    try {
      const head = Buffer.alloc(HEAD_BYTES)
      let block = 0
      const readHead = async (): Promise<boolean> =>
        (await file.read(head, 0, HEAD_BYTES, block)).bytesRead === HEAD_BYTES
      for (; await readHead(); block += CHECKSUM_BYTES + head.readUInt32LE(CHECKSUM_BYTES + 1)) {
        if (!stored.equals(head.subarray(0, CHECKSUM_BYTES))) continue
        const position = block + CHECKSUM_BYTES + Number(byte)
        const flip = async (): Promise<void> => {
          const { buffer } = await file.read(Buffer.alloc(1), 0, 1, position)
          await file.write(Buffer.of(buffer.readUInt8() ^ (1 << Number(bit))), 0, 1, position)
          await file.datasync()
        }
        await flip()
        if ((await faultOf(db, part)) === undefined) return true
        await flip()
      }
    } finally {
      await file.close()
    }
  }
  return false
}
