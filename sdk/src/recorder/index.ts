/**
 * The one recorder behind `retry`, `observe` and every library adapter. It works with telemetry off too, when it only
 * carries context, and nothing in it throws on its own account.
 *
 * Around a function:
 *
 *     const call = beginCall({ operation, library: 'p-retry' })
 *     return pRetry(() => call.attempt().wrap(work)).finally(() => call.end())
 *
 * From a library's events, in whatever async context they arrive:
 *
 *     const attempt = call.attempt()
 *     attempt.run(send)     // optional: HTTP spans and inner calls go beneath the attempt
 *     attempt.fail(error)   // or succeed(200), settle(response), failAs(classification)
 *     call.planBackoff(250) // then call.attempt() again, or call.end('quota')
 *
 * A failure is counted at once, and gets its outcome when the next attempt begins (`retry`) or the call ends
 * (`gave_up`), so end every call. The recorder settles who counts a request that several layers have seen.
 */
import { RecordedCall } from './call.ts'
import { currentScope, nearestRunning } from './state.ts'
import type { Attempt, Call, CallOptions } from './types.ts'

export { currentScope, shared } from './state.ts'
export type { Attempt, AttemptSpan, Call, CallOptions, Failure, Inbound, Scope, Sink, Watched } from './types.ts'
export { reasonOf, reportFault, warnOnce } from './warn.ts'
export { watch } from './watch.ts'

/** Begins a call. It takes its enclosing attempt, correlation ID and trace from the async context, here and now. */
export const beginCall = (options: CallOptions, scope = currentScope()): Call => new RecordedCall(options, scope)

/** The innermost attempt that is running in this async context. */
export const activeAttempt = (scope = currentScope()): Attempt | undefined => nearestRunning(scope.attempt)
