import { randomUUID } from 'node:crypto'
import { ConflictError, NotFoundError } from '../../model/errors.ts'
import { toRfc3339 } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import { Table } from '../../store/records.ts'
import { sql } from '../../store/sql.ts'
import type { NewNote, Note } from './schema.ts'

const MAX_NOTES = 500

const table = new Table<Note & { incidentId: string; removed: boolean }>('incident_notes', (note) => ({
  incident_id: note.incidentId,
  removed: note.removed,
}))

export async function readNotes(db: Database, incidentIds: readonly string[]): Promise<Note[]> {
  const found = await table.find(db, sql`incident_id IN ${['', ...incidentIds]} AND NOT removed`)
  return found
    .map(({ id, time, author, text }) => ({ id, time, author, text }))
    .sort((a, b) => a.time.localeCompare(b.time))
}

export async function addNote(
  db: Database,
  incidentIds: readonly string[],
  draft: NewNote,
  now: number,
): Promise<Note> {
  if ((await readNotes(db, incidentIds)).length >= MAX_NOTES) {
    throw new ConflictError(`An incident can have ${MAX_NOTES} notes.`)
  }
  const time = toRfc3339(draft.time === undefined ? now : Date.parse(draft.time))
  const note = { id: randomUUID(), time, author: draft.author ?? '', text: draft.text }
  await table.save(db, [{ ...note, incidentId: incidentIds[0] ?? '', removed: false }])
  return note
}

export async function removeNote(db: Database, incidentIds: readonly string[], id: string): Promise<void> {
  const [note] = await table.find(db, sql`id = ${id} AND incident_id IN ${incidentIds}`)
  if (!note) throw new NotFoundError('This incident has no note with this ID.', 'noteId')
  await table.save(db, [{ ...note, text: '', removed: true }])
}
