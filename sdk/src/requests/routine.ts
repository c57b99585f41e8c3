import { real } from '../real.ts'
import type { Call, Failure } from '../recorder/index.ts'

const UNRETRIED_IN_A_ROW = 100
const RECHECK_MS = 60_000
const MAX_KINDS = 1000

/** How one operation's refusals of one kind have fared. */
export interface Habit {
  unretried: number
  watchedAt: number
}

const habits = new Map<string, Habit>()

export function habitOf({ dependency, operation }: Call, { errorClass, statusCode }: Failure): Habit | undefined {
  if (errorClass !== 'permanent' || statusCode === undefined) return undefined
  const key = `${statusCode} ${dependency} ${operation}`
  let habit = habits.get(key)
  if (!habit) {
    if (habits.size >= MAX_KINDS) habits.clear()
    habit = { unretried: 0, watchedAt: 0 }
    habits.set(key, habit)
  }
  return habit
}

/**
 * A steady share of 404s is healthy traffic, which should not pay for tracking causes. Refusals that nobody has been
 * retrying are watched for a retry only once a minute.
 */
export function isRoutine(habit: Habit): boolean {
  const now = real.now()
  if (habit.unretried >= UNRETRIED_IN_A_ROW && now - habit.watchedAt < RECHECK_MS) return true
  habit.watchedAt = now
  return false
}
