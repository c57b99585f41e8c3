import { countOf } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { toRfc3339 } from '../../model/time.ts'
import { utc } from '../../model/words.ts'
import type { Database } from '../database.ts'
import { Table } from '../records.ts'
import { tierNamed } from '../rollup/tiers.ts'
import { ATTEMPT_TABLES } from '../span-tables.ts'
import { sql } from '../sql.ts'

export const JOURNAL = 'journal'

/** A journal record or a part of a table that could not be read, and what became of it. */
export interface Damage {
  id: string
  /** Epoch ms. */
  foundAt: number
  /** A table's name, or `JOURNAL`. */
  source: string
  /** The rows that could not be read; null if even their number could not. Some may have been copies of others. */
  rows: number | null
  /** The time that those rows were about, for data that has one. */
  range: Range | null
  state: 'repairing' | 'repaired' | 'lost'
  /** Where the damaged files are now. */
  setAside: string | null
}

export const DAMAGE = new Table<Damage>('damage')

/** Newest first. */
export async function readDamage(db: Database): Promise<Damage[]> {
  return (await DAMAGE.find(db, sql`1`)).sort((a, b) => b.foundAt - a.foundAt)
}

export const holdsSpans = (source: string): boolean => source === JOURNAL || ATTEMPT_TABLES.includes(source)

export function rangeText({ from, to }: Range): string {
  return `from ${utc(toRfc3339(from))} to ${utc(toRfc3339(to))}`
}

export function damageText({ source, rows, range, state }: Omit<Damage, 'id' | 'foundAt' | 'setAside'>): string {
  const found = `Damaged data was found in ${source === JOURNAL ? 'the journal' : `the table ${source}`}`
  const when = range ? ` ${rangeText(range)}` : ''
  if (state === 'repaired') return `${found} and repaired. Nothing was lost.`
  if (state === 'repairing')
    return `${found} and is being repaired. Until then, answers about the time${when} may be incomplete.`
  if (tierNamed(source)) {
    return `${found}. Figures${when} may be too low, and what they were made from has expired. Restoring a backup brings them back.`
  }
  const noun = holdsSpans(source) ? 'span' : 'record'
  const amount = rows === null ? `An unknown number of ${noun}s` : `Up to ${countOf(rows, noun)}`
  return `${found}. ${amount}${when} could not be saved. The rest is kept.`
}
