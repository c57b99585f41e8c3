import { AsyncLocalStorage } from 'node:async_hooks'
import type { ContextManager } from '@opentelemetry/api'
import { shared } from '../shared.ts'
import type { Attempt, Scope, Sink } from './types.ts'

export type { AttemptSpan, Scope, Sink } from './types.ts'
export { shared }

interface State {
  readonly scopes: AsyncLocalStorage<Scope | undefined>
  readonly warned: Set<string>
  sink: Sink | undefined
  /** The context manager that `start` lends to an application without one. */
  ownContexts: ContextManager | undefined
  /** The option of `start` for copies in the application's traces, which comes before the environment. */
  traceCopies: boolean | undefined
  callsBegun: number
}

export const state: State = shared('recorder', () => ({
  scopes: new AsyncLocalStorage(),
  warned: new Set(),
  sink: undefined,
  ownContexts: undefined,
  traceCopies: undefined,
  callsBegun: 0,
}))

const OUTERMOST: Scope = { correlationId: undefined, attempt: undefined }

export const currentScope = (): Scope => state.scopes.getStore() ?? OUTERMOST

/** Timers and sockets outlive the attempt that made them, and what they do later is no part of it. */
export function nearestRunning(innermost: Attempt | undefined): Attempt | undefined {
  let attempt = innermost
  while (attempt && !attempt.running) attempt = attempt.call.enclosing
  return attempt
}
