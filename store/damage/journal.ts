import { hash } from 'node:crypto'
import { mkdir, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { stableId } from '../../model/stable-id.ts'
import { sql } from '../sql.ts'
import type { Block } from '../write/batch.ts'
import type { StoreRecords } from '../write/journal.ts'
import { type BadRecord, entryOf, headOf } from '../write/journal-records.ts'
import type { AttemptWriter } from '../write/writer.ts'
import { isPassing } from './errors.ts'
import { type Damage, JOURNAL } from './record.ts'
import type { Repairs } from './repairs.ts'

export function damageOf({ entry, bytes }: BadRecord): Damage {
  const { rows, firstBucket, lastBucket } = entry
  return {
    id: stableId(hash('sha1', bytes), ...Object.values(entry)),
    foundAt: Date.now(),
    source: JOURNAL,
    rows: rows || null,
    range: lastBucket === 0 ? null : { from: firstBucket * BUCKET_MS, to: (lastBucket + 1) * BUCKET_MS },
    state: 'lost',
    setAside: null,
  }
}

/** Moves the journal's records to the tables. One that is damaged or rejected is set aside, and holds up no other. */
export function storeOrSetAside(writer: AttemptWriter, repairs: Repairs, dataDir: string): StoreRecords {
  async function setAside(record: BadRecord): Promise<void> {
    const damage = damageOf(record)
    const folder = resolve(dataDir, 'damaged')
    const file = join(folder, `journal-${damage.id}`)
    await mkdir(folder, { recursive: true, mode: 0o700 })
    await writeFile(file, record.bytes, { mode: 0o600, flush: true })
    await repairs.report({ ...damage, setAside: file })
  }

  async function store(blocks: Block[]): Promise<void> {
    try {
      await writer.write(blocks)
    } catch (error) {
      const [first, second] = blocks
      if (!first || isPassing(error)) throw error
      // If the tables refuse even a row that they already have, the fault is theirs.
      await repairs.db.command(sql`INSERT INTO attempts SELECT * FROM attempts LIMIT 1`)
      if (!second) return setAside({ entry: entryOf(first, 0), bytes: Buffer.concat([headOf(first), first.rows]) })
      await store(blocks.slice(0, blocks.length / 2))
      await store(blocks.slice(blocks.length / 2))
    }
  }

  return async (blocks, damaged) => {
    for (const record of damaged) await setAside(record)
    if (blocks.length > 0) await store(blocks)
  }
}
