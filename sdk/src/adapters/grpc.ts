import { classifyError } from '../classify/index.ts'
import { requestNames } from '../names.ts'
import { type Call, currentScope } from '../recorder/index.ts'
import { state } from '../recorder/state.ts'
import { beginRequest, endCall, usedAllAttempts } from './call.ts'
import type { Library } from './library.ts'
import { expectMethods, patchMethod, safely } from './patch.ts'

const LIBRARY = '@grpc/grpc-js'
const [OK, CANCELLED, DEADLINE_EXCEEDED] = [0, 1, 4]
const CALL = Symbol('retrylens.call')

interface Status {
  code: number
  details: string
  /** How far the request got. */
  progress?: string
}

interface Listener {
  onReceiveMetadata(metadata: unknown): void
  onReceiveMessage(message: unknown): void
  onReceiveStatus(status: Status): void
}

/** grpc-js makes one of these for each call, with or without a retry policy. */
interface RetryingCall {
  [CALL]?: Call | undefined
  state: string
  host: string
  methodName: string
  maxAttempts?: number
  callConfig: { methodConfig: { retryPolicy?: { maxAttempts: number } } }
  retryThrottler?: { tokens: number; maxTokens: number; canRetryCall(): boolean }
  underlyingCalls: { call: { doPick(): void } }[]
  start(metadata: unknown, listener: Listener): void
  startNewAttempt(): void
  handleProcessedStatus(status: Status, ...rest: unknown[]): void
  getNextRetryBackoffMs(): number
  reportStatus(status: Status): void
}

function begin(rpc: RetryingCall, libraryVersion: string): Call | undefined {
  // Hedged requests run side by side, and none of them is a retry.
  if (rpc.state === 'HEDGING') return undefined
  const maxAttempts = rpc.maxAttempts ?? Math.min(rpc.callConfig.methodConfig.retryPolicy?.maxAttempts ?? 1, 5)
  const call = beginRequest({ library: LIBRARY, libraryVersion }, maxAttempts)
  if (!call) return undefined
  call.dependency = requestNames('POST', '/', `https://${rpc.host}`).dependency
  call.operation = rpc.methodName.slice(1)
  return call
}

/** What the application does on a stream's messages is no part of the attempt that carries them. */
function outsideAttempt(listener: Listener): Listener {
  const scope = currentScope()
  return {
    onReceiveMetadata: (metadata) => state.scopes.run(scope, () => listener.onReceiveMetadata(metadata)),
    onReceiveMessage: (message) => state.scopes.run(scope, () => listener.onReceiveMessage(message)),
    onReceiveStatus: (status) => state.scopes.run(scope, () => listener.onReceiveStatus(status)),
  }
}

function settle({ [CALL]: call, retryThrottler }: RetryingCall, status: Status): void {
  if (retryThrottler) call?.setQuota(retryThrottler.tokens, retryThrottler.maxTokens)
  if (status.code === OK) call?.last?.succeed()
  else if (call?.last?.running) call.last.failAs({ ...classifyError(status), message: status.details })
}

function end(rpc: RetryingCall, call: Call, status: Status): void {
  // A status without progress is the client's own, and not a server's.
  if (status.code === CANCELLED && !status.progress) call.end('aborted')
  else if (status.code === DEADLINE_EXCEEDED && !usedAllAttempts(call)) call.end('time_budget')
  else if (
    rpc.retryThrottler?.canRetryCall() === false &&
    !usedAllAttempts(call) &&
    call.last?.failure?.errorClass !== 'permanent'
  )
    call.end('quota')
  else endCall(call)
}

/** A connection that cannot be made opens no stream, so only the library can tell of those attempts. */
function watchRetryingCall(prototype: RetryingCall, version: string): void {
  expectMethods(prototype, 'start', 'startNewAttempt', 'handleProcessedStatus', 'getNextRetryBackoffMs', 'reportStatus')
  patchMethod(
    prototype,
    'start',
    (original) =>
      function (this: RetryingCall, metadata, listener) {
        this[CALL] = safely(LIBRARY, () => begin(this, version))
        original.call(this, metadata, this[CALL] ? outsideAttempt(listener) : listener)
      },
  )
  patchMethod(
    prototype,
    'startNewAttempt',
    (original) =>
      function (this: RetryingCall) {
        const call = this[CALL]
        if (!call) return original.call(this)
        // A transparent retry, of a request that no server has processed, stays within its attempt.
        const attempt = call.last?.running ? call.last : call.attempt()
        const index = this.underlyingCalls.length
        attempt.run(() => original.call(this))
        // A request that waits for a connection is sent later, from the channel's async context.
        const child = this.underlyingCalls[index]?.call
        const doPick = child?.doPick
        if (child && doPick) child.doPick = () => attempt.run(() => doPick.call(child))
      },
  )
  patchMethod(
    prototype,
    'handleProcessedStatus',
    (original) =>
      function (this: RetryingCall, status, ...rest) {
        settle(this, status)
        original.call(this, status, ...rest)
      },
  )
  patchMethod(
    prototype,
    'getNextRetryBackoffMs',
    (original) =>
      function (this: RetryingCall) {
        const delay = original.call(this)
        this[CALL]?.planBackoff(delay)
        return delay
      },
  )
  patchMethod(
    prototype,
    'reportStatus',
    (original) =>
      function (this: RetryingCall, status) {
        const call = this[CALL]
        settle(this, status)
        if (call) end(this, call, status)
        original.call(this, status)
      },
  )
}

export const GRPC: Library = {
  name: LIBRARY,
  majors: [1, 1],
  optional: true,
  commonJs: true,
  patches: [
    {
      files: ['build/src/retrying-call.js'],
      target: 'RetryingCall.prototype',
      late: (exports) => exports.RetryingCall?.prototype,
      adapter: watchRetryingCall,
    },
  ],
}
