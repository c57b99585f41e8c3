import { stringifyDuration, timeOrNull } from '../model/time.ts'
import type { Database } from '../store/database.ts'
import { Table } from '../store/records.ts'
import { sql } from '../store/sql.ts'
import type { EvaluatorHealth } from './schema.ts'

export interface EvaluatorStatus {
  id: 'evaluator'
  /** When the last evaluation ended, or the process started. */
  at: number
  lastSuccessAt: number | null
  lastError: string | null
}

/** The evaluating process stores its status this often, and whenever it starts or stops failing. */
export const STATUS_SAVE_MS = 15_000

export const statusTable = new Table<EvaluatorStatus>('evaluator_status')

export async function storedStatus(db: Database): Promise<EvaluatorStatus | undefined> {
  return (await statusTable.find(db, sql`id = 'evaluator'`))[0]
}

export function healthOf(
  status: EvaluatorStatus,
  intervalMs: number,
  configError: string | null,
  now: number,
): EvaluatorHealth {
  const { lastSuccessAt, lastError } = status
  const overdue = now - status.at > 3 * Math.max(intervalMs, STATUS_SAVE_MS)
  const working = lastSuccessAt === null ? 'starting' : 'ok'
  return {
    state: overdue ? 'stalled' : lastError === null ? working : 'failing',
    interval: stringifyDuration(intervalMs),
    lastSuccessAt: timeOrNull(lastSuccessAt),
    lastError,
    configError,
  }
}
