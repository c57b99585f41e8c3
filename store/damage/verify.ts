import { sumOf } from '../../model/lists.ts'
import { countOf } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { stableId } from '../../model/stable-id.ts'
import type { Database } from '../database.ts'
import type { Store } from '../index.ts'
import { readOwed } from '../rollup/builder.ts'
import { TIERS, type Tier } from '../rollup/tiers.ts'
import { readJournal } from '../write/journal.ts'
import { ALL_TIME, type Mismatch, mismatchesOf } from './compare.ts'
import { isPassing } from './errors.ts'
import { damageOf } from './journal.ts'
import { faultOf, listParts, readUnloaded } from './parts.ts'
import { rebuildBuckets } from './rebuild-derived.ts'
import { type Damage, damageText, holdsSpans, JOURNAL, rangeText, readDamage } from './record.ts'

export interface Problem {
  /** A table's name, or `JOURNAL`. */
  source: string
  range: Range | null
  text: string
}

export interface Verification {
  /** How many were read against their checksums. */
  parts: number
  /** What is wrong now. */
  problems: Problem[]
  /** The rollups that a repair found wrong. */
  mended?: Problem[]
  /** What was found earlier, or by this repair, newest first. */
  damage: (Damage & { text: string })[]
}

/** Checks every part against its checksums, and every rollup against its source. It changes nothing. */
export async function verify(db: Database, journalFolder: string | undefined): Promise<Verification> {
  const problems: Problem[] = []
  const parts = await listParts(db)
  for (const part of parts) {
    if ((await faultOf(db, part)) === undefined) continue
    const range = part.from === 0 ? null : { from: part.from, to: part.to }
    problems.push(damaged(part.table, `The part ${part.name} of ${part.table} fails its checksums`, part.rows, range))
  }
  const isReadable = (...tables: string[]): boolean => !problems.some(({ source }) => tables.includes(source))
  const recorded = isReadable('damage') ? await readDamage(db) : []
  const unfinished = [
    ...(await readUnloaded(db, journalFolder !== undefined)),
    ...(journalFolder === undefined ? [] : (await readJournal(journalFolder)).map(damageOf)),
  ].filter(({ id }) => !recorded.some((known) => known.id === id))
  for (const { source, rows, range } of [...unfinished, ...recorded.filter(({ state }) => state === 'repairing')]) {
    const what = source === JOURNAL ? 'A record of the journal' : `A part of ${source}`
    problems.push(damaged(source, `${what} cannot be read, and awaits repair`, rows, range))
  }

  for (const tier of TIERS) {
    const mismatches = await settledMismatches(db, tier).catch((error) => {
      if (isPassing(error) || problems.length === 0) throw error
      problems.push({
        source: tier.table,
        range: null,
        text: `${tier.table} cannot be compared until that is repaired.`,
      })
      return []
    })
    const unexplained = mismatches.filter((mismatch) => !isKnownLoss(mismatch, tier, recorded))
    problems.push(...runsOf(unexplained, tier).map((run) => mismatchProblem(run, tier)))
  }
  return { parts: parts.length, problems, damage: recorded.map((one) => ({ ...one, text: damageText(one) })) }
}

/**
 * Sets aside what is damaged and rebuilds the rollups that are wrong. A rollup that counts more than its source is the
 * last trace of lost rows, so it stays, and the loss is recorded. With `recount` it is rebuilt too.
 * Gives what was wrong with the rollups that it rebuilt.
 */
export async function repair({ repairs, intake, rollups }: Store, recount: boolean): Promise<Problem[]> {
  const { db } = repairs
  const mended: Problem[] = []
  await repairs.check(await listParts(db))
  await repairs.finish()
  await intake.flush()
  for (const tier of TIERS) {
    await rollups.catchUp()
    const mismatches = await settledMismatches(db, tier)
    const isKept = ({ stored, actual }: Mismatch): boolean => stored > actual && !recount
    const wrong = mismatches.filter((mismatch) => !isKept(mismatch))
    for (const run of runsOf(wrong, tier)) {
      await rebuildBuckets(
        db,
        tier,
        run.map(({ bucket }) => bucket),
      )
      mended.push(mismatchProblem(run, tier))
    }
    const recorded = await readDamage(db)
    const losses = mismatches.filter((mismatch) => isKept(mismatch) && !isKnownLoss(mismatch, tier, recorded))
    for (const run of runsOf(losses, tier)) {
      const [source, range] = [sourceName(tier), rangeOf(run, tier)]
      const rows = sumOf(run, ({ stored, actual }) => stored - actual)
      const id = stableId(source, range.from, range.to)
      await repairs.report({ id, foundAt: Date.now(), source, rows, range, state: 'lost', setAside: null })
    }
  }
  return mended
}

/** On a server that is in use, a bucket may differ just because it awaits its rebuild, or was being written. */
async function settledMismatches(db: Database, tier: Tier): Promise<Mismatch[]> {
  const settled: Mismatch[] = []
  for await (const first of mismatchesOf(db, tier, ALL_TIME)) {
    const before = await readOwed(db, tier)
    const again: Mismatch[] = []
    for await (const some of mismatchesOf(db, tier, rangeOf(first, tier))) again.push(...some)
    const waiting = new Set([...before, ...(await readOwed(db, tier))])
    const seen = new Set(first.map((mismatch) => JSON.stringify(mismatch)))
    settled.push(...again.filter((mismatch) => !waiting.has(mismatch.bucket) && seen.has(JSON.stringify(mismatch))))
  }
  return settled.sort((a, b) => a.bucket - b.bucket)
}

const sourceName = (tier: Tier): string => tier.source?.table ?? 'attempts'

function isKnownLoss({ bucket, stored, actual }: Mismatch, tier: Tier, recorded: Damage[]): boolean {
  const isOfSource = (source: string): boolean => (tier.source ? source === tier.source.table : holdsSpans(source))
  return (
    stored > actual &&
    recorded.some(
      ({ source, state, range }) =>
        state === 'lost' && isOfSource(source) && range && range.from < bucket + tier.ms && bucket < range.to,
    )
  )
}

/** Buckets in order, split wherever more than this many lie between two. */
const RUN_GAP = 30
const MAX_RUN = 720

function runsOf(mismatches: Mismatch[], tier: Tier): Mismatch[][] {
  const runs: Mismatch[][] = []
  for (const mismatch of mismatches) {
    const run = runs.at(-1)
    if (run && run.length < MAX_RUN && mismatch.bucket - rangeOf(run, tier).to <= RUN_GAP * tier.ms) run.push(mismatch)
    else runs.push([mismatch])
  }
  return runs
}

function rangeOf(run: Mismatch[], tier: Tier): Range {
  return { from: run[0]?.bucket ?? 0, to: (run.at(-1)?.bucket ?? 0) + tier.ms }
}

function damaged(source: string, what: string, rows: number | null, range: Range | null): Problem {
  const held = rows === null ? '' : ` It holds ${countOf(rows, 'row')}${range ? ` ${rangeText(range)}` : ''}.`
  return { source, range, text: `${what}.${held}` }
}

function mismatchProblem(run: Mismatch[], tier: Tier): Problem {
  const range = rangeOf(run, tier)
  const [stored, actual] = [sumOf(run, (one) => one.stored), sumOf(run, (one) => one.actual)]
  const counts =
    stored === actual
      ? 'in its series or outcomes'
      : `with ${countOf(stored, 'attempt')} in place of ${countOf(actual, 'attempt')}`
  const text = `${tier.table} differs from ${sourceName(tier)} in ${countOf(run.length, 'bucket')} ${rangeText(range)}, ${counts}.`
  return { source: tier.table, range, text }
}
