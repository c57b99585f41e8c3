import type { Context } from '@opentelemetry/api'
import type { Attempt } from './attempt.ts'
import { Call, type CallOptions, isRecording } from './call.ts'
import { activeContext, registry } from './otel.ts'
import { type Scope, state } from './state.ts'

interface Caller {
  callOptions(): CallOptions
}

/**
 * Stands in for the first attempt of an outermost call that nobody records. Such a call needs its `Call` and `Attempt`
 * only if it fails or something inside it asks for them, so they are made then, as they would have been at its start.
 */
export class DeferredAttempt implements Scope {
  readonly number = 1
  readonly otelContext: Context | undefined
  private readonly order = ++state.callsBegun
  private readonly caller: Caller
  private readonly outer: Scope
  private made: Attempt | undefined = undefined
  private heldLimits: object | undefined = undefined
  private succeeded = false

  constructor(caller: Caller, outer: Scope, otelContext: Context | undefined) {
    this.otelContext = otelContext
    this.caller = caller
    this.outer = outer
  }

  get attempt(): Attempt {
    if (this.made) return this.made
    const call = new Call(this.caller.callOptions(), this.outer, this)
    call.order = this.order
    call.recording = false
    this.made = call.attempt()
    this.made.limits = this.heldLimits
    if (this.succeeded) this.made.succeed()
    return this.made
  }

  get correlationId(): string | undefined {
    return this.attempt.correlationId
  }

  set limits(limits: object | undefined) {
    this.heldLimits = limits
    if (this.made) this.made.limits = limits
  }

  run<T, A>(work: (argument: A) => T, argument: A): T {
    return state.scopes.run(this, work, argument)
  }

  /** Takes note of the success. Returns the attempt if it was made, which is then the caller's to settle. */
  release(): Attempt | undefined {
    this.succeeded = true
    return this.made
  }
}

/** A stand-in for the first attempt of the caller's call, unless that is inside another or somebody records it. */
export function deferAttempt(caller: Caller, scope: Scope): DeferredAttempt | undefined {
  const otel = registry()
  return isRecording(otel) || scope.attempt ? undefined : new DeferredAttempt(caller, scope, activeContext(otel))
}
