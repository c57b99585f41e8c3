import { randomUUID } from 'node:crypto'
import { ConflictError, InvalidInputError, NotFoundError } from '../model/errors.ts'
import { matchesPattern, patternFault } from '../model/patterns.ts'
import { DAY_MS, parseDuration, toRfc3339 } from '../model/time.ts'
import { listOf } from '../model/words.ts'
import type { Database } from '../store/database.ts'
import { Table } from '../store/records.ts'
import { sql } from '../store/sql.ts'
import { builtInName, type Rule } from './rules.ts'
import type { Matchers, NewSilence, Silence } from './schema.ts'
import { openAlerts } from './stored.ts'

export type SilenceRecord = Omit<Silence, 'startsAt' | 'endsAt' | 'state' | 'matches' | 'hint'> & {
  startsAt: number
  endsAt: number
}

const MAX_DAYS = 366
const MAX_ACTIVE = 1000
const table = new Table<SilenceRecord>('silences', (silence) => ({ ends_ms: silence.endsAt }))

export function covers({ matchers }: SilenceRecord, alert: Record<keyof Matchers, string | null>): boolean {
  return Object.entries(matchers).every(([key, pattern]) => {
    const value = alert[key as keyof Matchers]
    return value !== null && matchesPattern(pattern, value)
  })
}

export function activeSilences(db: Database, now: number): Promise<SilenceRecord[]> {
  return table.find(db, sql`ends_ms > ${now}`)
}

/** The active ones, and those that expired in the last week. */
export async function listSilences(db: Database, rules: readonly Rule[], now: number): Promise<Silence[]> {
  const found = await table.find(
    db,
    sql`ends_ms > ${now - 7 * DAY_MS}`,
    sql`ORDER BY ends_ms DESC LIMIT ${2 * MAX_ACTIVE}`,
  )
  return found.map(await silenceViewer(db, rules, now))
}

export async function createSilence(
  db: Database,
  draft: NewSilence,
  rules: readonly Rule[],
  now: number,
): Promise<Silence> {
  const { matchers, comment, createdBy = '' } = draft
  if (Object.keys(matchers).length === 0) {
    throw new InvalidInputError('Name at least one thing to silence, such as a dependency or a rule.', 'matchers')
  }
  const silence = { id: randomUUID(), matchers, comment, createdBy, startsAt: now, endsAt: endOf(draft, now) }
  if ((await activeSilences(db, now)).length >= MAX_ACTIVE) {
    throw new ConflictError(`There are already ${MAX_ACTIVE} active silences. End some first.`)
  }
  await table.save(db, [silence])
  return (await silenceViewer(db, rules, now))(silence)
}

export async function expireSilence(db: Database, id: string, rules: readonly Rule[], now: number): Promise<Silence> {
  const [found] = await table.find(db, sql`id = ${id}`)
  if (!found) throw new NotFoundError('There is no silence with this ID.', 'id')
  const silence = { ...found, endsAt: Math.min(found.endsAt, now) }
  await table.save(db, [silence])
  return (await silenceViewer(db, rules, now))(silence)
}

function endOf({ duration, endsAt }: NewSilence, now: number): number {
  const parameter = endsAt === undefined ? 'duration' : 'endsAt'
  if ((duration === undefined) === (endsAt === undefined)) {
    throw new InvalidInputError('Give either duration, such as 2h, or endsAt.', parameter)
  }
  const lengthMs = endsAt === undefined ? parseDuration(duration ?? '') : Date.parse(endsAt) - now
  if (lengthMs === undefined) throw new InvalidInputError('duration must have a unit, such as 30m or 2h.', parameter)
  if (lengthMs <= 0 || lengthMs > MAX_DAYS * DAY_MS) {
    throw new InvalidInputError(`A silence must end in the future, and within ${MAX_DAYS} days.`, parameter)
  }
  return Math.round(now + lengthMs)
}

async function silenceViewer(
  db: Database,
  rules: readonly Rule[],
  now: number,
): Promise<(silence: SilenceRecord) => Silence> {
  const open = await openAlerts(db)
  return (silence) => {
    const active = silence.endsAt > now
    const matches = active ? open.filter((alert) => covers(silence, alert)).length : 0
    return {
      ...silence,
      startsAt: toRfc3339(silence.startsAt),
      endsAt: toRfc3339(silence.endsAt),
      state: active ? 'active' : 'expired',
      matches,
      hint: active && matches === 0 ? hintFor(silence.matchers, rules) : null,
    }
  }
}

function hintFor({ rule, signal, ...names }: Matchers, rules: readonly Rule[]): string | null {
  const named = rules.filter(({ name }) => matchesPattern(rule ?? '*', name))
  if (rule !== undefined && named.length === 0) {
    const meant = rules.find(({ name }) => name.toLowerCase() === builtInName(rule).toLowerCase())
    const known = meant
      ? `Did you mean ${meant.name}?`
      : `The rules are ${listOf(
          rules.map(({ name }) => name),
          20,
        )}.`
    return `No rule is named ${rule}. ${rules.length > 0 ? known : ''}`.trim()
  }
  const able = named.filter((one) => one.signal === (signal ?? one.signal))
  if (signal !== undefined && able.length === 0) return `No rule that it matches has the signal ${signal}.`
  if (names.operation !== undefined && !able.some(({ perOperation }) => perOperation)) {
    return 'No rule that it matches judges operations one by one, so no alert has an operation. Leave the operation out.'
  }
  return Object.entries(names).flatMap(([key, pattern]) => patternFault(key, pattern ?? '') ?? [])[0] ?? null
}
