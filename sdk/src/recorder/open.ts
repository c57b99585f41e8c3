/** Attempts whose outcome is not known yet. None waits for ever, and none is lost when the process ends. */
import { real } from '../real.ts'
import { shared } from '../shared.ts'
import { emitProvisional } from './emit.ts'
import { release } from './layers.ts'
import { state } from './state.ts'
import type { Attempt } from './types.ts'

/** An attempt with no sequel by now belongs to a call that was abandoned. */
const MAX_OPEN_MS = 10 * 60_000
const MAX_OPEN = 50_000
const SWEEP_INTERVAL_MS = 10_000

const open = shared('open attempts', () => ({
  /** Oldest first. */
  attempts: new Set<Attempt>(),
  /** Newer than those. Most responses end before the next one begins, and so never have to enter the set. */
  arriving: undefined as Attempt | undefined,
  unreported: new Set<Attempt>(),
  sweep: undefined as NodeJS.Timeout | undefined,
  /** Called before a flush or an ending, to give up on failures that nothing is about to retry. */
  settlers: new Set<() => void>(),
}))

export const { settlers } = open

function startSweeping(): void {
  open.sweep ??= real.detached(() => real.setInterval(sweep, SWEEP_INTERVAL_MS).unref())
}

function makeRoom(): void {
  if (open.attempts.size > MAX_OPEN) abandonWhile(() => open.attempts.size > MAX_OPEN * 0.9)
}

/** Moves the arriving response in among the other open attempts. */
function fileArriving(): void {
  const { arriving } = open
  open.arriving = undefined
  if (arriving) open.attempts.add(arriving)
}

/** `keepOpen`, for a request whose good response has begun to arrive. */
export function keepOpenForBody(attempt: Attempt): void {
  if (!state.sink) return
  fileArriving()
  makeRoom()
  open.arriving = attempt
  startSweeping()
}

export function keepOpen(attempt: Attempt): void {
  const { sink } = state
  if (!sink) return
  fileArriving()
  const isNew = !open.attempts.has(attempt)
  open.attempts.add(attempt)
  startSweeping()
  if (attempt.failure && !attempt.reported && !attempt.request?.isInDoubt) {
    if (sink.holds) {
      open.unreported.add(attempt)
      sink.wake()
    } else emitProvisional(attempt)
  }
  if (isNew) makeRoom()
}

export function close(attempt: Attempt): void {
  if (open.arriving === attempt) open.arriving = undefined
  if (open.attempts.size > 0 && open.attempts.delete(attempt)) open.unreported.delete(attempt)
}

/** A response whose body is still arriving counts as the success that it is so far. */
function acceptResponse(attempt: Attempt): void {
  if (attempt.request?.running && attempt.request.statusCode !== undefined) {
    attempt.request.succeed(attempt.request.statusCode)
  }
}

function abandonWhile(isDue: (attempt: Attempt) => boolean): void {
  fileArriving()
  for (const attempt of open.attempts) {
    if (!isDue(attempt)) return
    acceptResponse(attempt)
    if (attempt.request) attempt.request.mayBeRetried = false
    release(attempt)
    attempt.conclude(attempt.failure ? 'failure' : 'success')
    // A request that a layer stands for is concluded already.
    close(attempt)
  }
}

function sweep(): void {
  const oldest = real.now() - MAX_OPEN_MS
  abandonWhile(({ startedAt, endedAt = startedAt }) => endedAt < oldest)
  if (open.attempts.size > 0) return
  real.clearInterval(open.sweep)
  open.sweep = undefined
}

/** Adds a provisional span to the sink for each failure that waits for its outcome. Call it before each send. */
export function reportOpen(): void {
  for (const attempt of open.unreported) emitProvisional(attempt)
  open.unreported.clear()
}

/** For a flush: decides all that can be decided without cutting a call short, and reports the rest. */
export function settleOpen(): void {
  fileArriving()
  for (const attempt of [...open.attempts]) acceptResponse(attempt)
  for (const settle of settlers) settle()
  reportOpen()
}

/** For an ending: a failed request has no sequel now, and a library's failure whose sequel is unknown stays `failure`. */
export function concludeOpen(): void {
  for (const settle of settlers) settle()
  abandonWhile(() => true)
}
