import { randomUUID } from 'node:crypto'
import { ConflictError, InvalidInputError, NotFoundError } from '../model/errors.ts'
import { DAY_MS, parseDuration, toRfc3339 } from '../model/time.ts'
import type { Database } from '../store/database.ts'
import { Table } from '../store/records.ts'
import { sql } from '../store/sql.ts'
import type { AlertRecord } from './record.ts'
import type { Matchers, NewSilence, Silence } from './schema.ts'

export type SilenceRecord = Omit<Silence, 'startsAt' | 'endsAt' | 'state'> & { startsAt: number; endsAt: number }

const MAX_DAYS = 366
const MAX_ACTIVE = 1000
const table = new Table<SilenceRecord>('silences', (silence) => ({ ends_ms: silence.endsAt }))

export function covers({ matchers }: SilenceRecord, alert: AlertRecord): boolean {
  return Object.entries(matchers).every(([key, value]) => alert[key as keyof Matchers] === value)
}

export function activeSilences(db: Database, now: number): Promise<SilenceRecord[]> {
  return table.find(db, sql`ends_ms > ${now}`)
}

/** The active ones, and those that expired in the last week. */
export async function listSilences(db: Database, now: number): Promise<Silence[]> {
  const found = await table.find(
    db,
    sql`ends_ms > ${now - 7 * DAY_MS}`,
    sql`ORDER BY ends_ms DESC LIMIT ${2 * MAX_ACTIVE}`,
  )
  return found.map((silence) => silenceView(silence, now))
}

export async function createSilence(db: Database, draft: NewSilence, now: number): Promise<Silence> {
  const { matchers, comment, createdBy = '' } = draft
  if (Object.keys(matchers).length === 0) {
    throw new InvalidInputError('A silence needs at least one matcher, such as {"dependency": "payments"}.', 'matchers')
  }
  const silence = { id: randomUUID(), matchers, comment, createdBy, startsAt: now, endsAt: endOf(draft, now) }
  if ((await activeSilences(db, now)).length >= MAX_ACTIVE) {
    throw new ConflictError(`There are already ${MAX_ACTIVE} active silences. End some first.`)
  }
  await table.save(db, [silence])
  return silenceView(silence, now)
}

export async function expireSilence(db: Database, id: string, now: number): Promise<Silence> {
  const [found] = await table.find(db, sql`id = ${id}`)
  if (!found) throw new NotFoundError('There is no silence with this ID.', 'id')
  const silence = { ...found, endsAt: Math.min(found.endsAt, now) }
  await table.save(db, [silence])
  return silenceView(silence, now)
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

function silenceView(silence: SilenceRecord, now: number): Silence {
  const { startsAt, endsAt } = silence
  const state = endsAt > now ? 'active' : 'expired'
  return { ...silence, startsAt: toRfc3339(startsAt), endsAt: toRfc3339(endsAt), state }
}
