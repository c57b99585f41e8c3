import { RecordedCall } from './recorder/call.ts'
import {
  type Attempt,
  activeAttempt,
  type Call,
  type CallOptions,
  currentScope,
  type Watched,
  warnOnce,
  watch,
} from './recorder/index.ts'

export interface ObserveOptions {
  /** What is being done, such as `charge`. Keep IDs out of it. */
  operation: string
  /** What is being called, such as `payments`. */
  dependency?: string | undefined
  /** The loop's own limit. With it, a call that uses them all stops with `max_attempts` rather than `unknown`. */
  maxAttempts?: number | undefined
  /** Whether repeating the operation is safe. */
  idempotent?: boolean | undefined
  /** The key that every attempt sends. Only its hash is exported. */
  idempotencyKey?: string | undefined
  /** Default: that of `withCorrelationId`, else the trace ID. */
  correlationId?: string | number | undefined
  /** What does the retrying, such as `p-retry`. */
  library?: string | undefined
  /** Continues a call across deliveries or processes. Give the same ID, such as a job's, each time. */
  sequenceId?: string | number | undefined
  /** With `sequenceId`: which attempt this delivery is, from 1. Default 1. */
  attempt?: number | undefined
}

/** Runs one try and records it. The result or error passes through. */
export type RunAttempt = <T>(work: () => T) => Watched<T>

/**
 * Records the attempts of existing retry code, from any library or a hand-written loop, and changes nothing about it.
 * An attempt fails when it throws, or returns a Response with a 4xx or 5xx status. One that follows a success, as in
 * polling, begins a new call.
 *
 * @example
 * await observe({ operation: 'charge', dependency: 'payments' }, (attempt) =>
 *   pRetry(() => attempt(() => charge(order)), { retries: 3 }))
 */
export function observe<T>(options: ObserveOptions, body: (attempt: RunAttempt) => T): Watched<T> {
  const scope = currentScope()
  let call: Call = new RecordedCall({ ...options, ...continuationOf(options) }, scope)
  const { order } = call
  const end = (): void => {
    // So a `retry` around this does not multiply its retries. Adapters do no such thing: `register` changes nothing.
    if (call.last?.failure && call.last.number > 1 && !call.succeeded) call.markEnclosingAttempts()
    call.end()
  }
  const attempt: RunAttempt = (work) => {
    if (call.succeeded) {
      end()
      call = new RecordedCall(options, scope, call)
    }
    return call.attempt(takeOver(call, order)).wrap(work)
  }
  return watch(() => body(attempt), end, end)
}

function continuationOf({ sequenceId, attempt = 1, correlationId }: ObserveOptions): Partial<CallOptions> {
  const id = String(sequenceId ?? '')
  // Queues hand over their counts as text.
  const number = Number(attempt)
  if (id && Number.isSafeInteger(number) && number >= 1) {
    return { continues: { sequenceId: id, attempt: number }, correlationId: correlationId ?? id }
  }
  if (id || number !== 1) {
    warnOnce(
      'continuation',
      'observe needs both a sequenceId and an attempt from 1 to continue a call. It began a new one.',
    )
  }
  return {}
}

/**
 * A call that began inside `observe` and now runs one of its attempts is the same retry loop, seen by an adapter.
 * It stops recording and lends what it knows. Returns its running attempt.
 */
function takeOver(observer: Call, observedSince: number): Attempt | undefined {
  let twin: Attempt | undefined
  for (let outer = activeAttempt(); outer && outer.call.order > observedSince; outer = outer.call.enclosing) {
    const { call } = outer
    if (call === observer) break
    twin ??= outer
    call.observer = observer
    call.recording = false
    observer.library ??= call.library
    observer.libraryVersion ??= call.libraryVersion
    observer.dependency ??= call.dependency
    observer.idempotent ??= call.idempotent
    observer.idempotencyKey ??= call.idempotencyKey
    if (outer.number === (observer.last?.number ?? 0) + 1) observer.maxAttempts ??= call.maxAttempts
  }
  return twin
}
