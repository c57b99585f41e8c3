import type { Database } from './database.ts'
import type { Retention } from './retention-periods.ts'
import { readWatermarks } from './watermarks.ts'

export interface Reach {
  /** Attempts that started before this, in epoch ms, have been deleted. Null while none has. */
  from: number | null
  /** Whether that is later than the retention would have it, as after --max-disk has made room. */
  isShortened: boolean
}

/** How far back the stored attempts really go. */
export async function readReach(db: Database, { attemptsMs }: Retention): Promise<Reach> {
  const { attempts } = await readWatermarks(db)
  return { from: attempts || null, isShortened: attempts > Date.now() - attemptsMs }
}
