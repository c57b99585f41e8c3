import { field, textField } from '../classify/field.ts'
import { classifyAbort, classifyError, classifyStatus, type HeadersLike, readHeader } from '../classify/index.ts'
import { requestNames } from '../names.ts'
import { real } from '../real.ts'
import { activeAttempt, beginCall, type Failure } from '../recorder/index.ts'
import { keepOpenForBody } from '../recorder/open.ts'
import { activeContext, registry, SUPPRESS_TRACING } from '../recorder/otel.ts'
import { state } from '../recorder/state.ts'
import { watchesRequests } from '../settings.ts'
import { isAbortedByTimer } from './aborts.ts'
import { enterCause } from './causes.ts'
import { ignoredHosts, isPlumbing } from './ignored.ts'
import { isRedirect, Redirects } from './redirects.ts'
import type { SentRequest } from './sent.ts'
import { currentSender, type Sender, Tracked } from './tracked.ts'

/** Errors of the connection itself that the classifier has no class for. */
const BROKEN_CONNECTION = /^(?:HPE_|ERR_HTTP2_|UND_ERR_(?!ABORTED|DESTROYED))/

const redirects = new Redirects<Tracked>()

/** What a transport reports of one request. Each report also passes the request's cause on to the code that it wakes. */
export class Exchange {
  private tracked: Tracked | undefined
  private readonly request: SentRequest

  constructor(tracked: Tracked, request: SentRequest) {
    this.tracked = tracked
    this.request = request
  }

  get elapsedMs(): number {
    return real.now() - (this.tracked?.attempt.startedAt ?? 0)
  }

  /** The response's headers have come. */
  respond(status: number, headers: HeadersLike): void {
    const { tracked } = this
    if (!tracked || status < 200) return
    const { attempt } = tracked
    if (status >= 400) tracked.fail(classifyStatus(status, headers))
    else if (attempt.running) {
      tracked.accept()
      attempt.statusCode = status
      keepOpenForBody(attempt)
      const location = isRedirect(status) ? readHeader(headers, 'location') : undefined
      if (location && redirects.expect(this.request, location, tracked.scope, tracked, (each) => each.succeed())) {
        attempt.stop()
        this.tracked = undefined
      }
    }
    enterCause(tracked.cause, this)
  }

  /** The response's body has come in full. */
  complete(): void {
    this.tracked?.succeed()
    this.wake()
  }

  failAs(failure: Failure): void {
    this.tracked?.fail(failure)
    this.wake()
  }

  /** The connection failed, or the caller ended the request with this error. */
  fail(error: unknown, byCaller = false): void {
    const failure = classifyError(error)
    const isCallers = failure.errorClass === 'unknown' && !BROKEN_CONNECTION.test(textField(error, 'code') ?? '')
    const isAnswered = this.tracked?.attempt.statusCode !== undefined
    if (isCallers && (byCaller || isAnswered || textField(error, 'name') === 'AbortError'))
      this.cancel(field(error, 'config', 'signal', 'reason') ?? field(error, 'cause') ?? error)
    else this.failAs(failure)
  }

  /** The caller no longer waits, for this reason. One that drops the body of a good response has still been served. */
  cancel(reason: unknown): void {
    const { tracked } = this
    if (!tracked) return
    const failure = classifyAbort(reason, this.elapsedMs)
    if (failure.errorClass === 'timeout') tracked.fail(failure)
    else if (tracked.attempt.statusCode === undefined)
      tracked.fail(failure, isAbortedByTimer(reason) ? 'timer' : 'caller')
    else tracked.succeed()
    this.wake()
  }

  private wake(): void {
    if (this.tracked) enterCause(this.tracked.cause, this)
  }
}

/** Begins to record a request, unless it is one to leave out. */
export function beginExchange(request: SentRequest, sender: Sender = currentSender()): Exchange | undefined {
  const { scope } = sender
  if (!state.sink || request.method === 'CONNECT') return undefined
  const redirected = redirects.take(request, scope)
  if (redirected?.attempt.running) {
    redirected.attempt.statusCode = redirected.attempt.endedAt = undefined
    return new Exchange(redirected, request)
  }
  const isWatched = watchesRequests()
  if (!isWatched && !activeAttempt(scope)) return undefined
  if (isPlumbing(request) || activeContext(registry())?.getValue(SUPPRESS_TRACING) === true) return undefined
  const names = requestNames(request.method, request.path, request.origin)
  const { dependency } = names
  const operation = request.operation ?? names.operation
  const silent = !isWatched || ignoredHosts()(dependency)
  if (silent && !activeAttempt(scope)) return undefined
  const call = beginCall({ kind: 'request', dependency, operation, url: request.path }, scope)
  call.inferred = true
  const attempt = call.attempt()
  attempt.silent = silent
  return new Exchange(new Tracked(attempt, request, sender), request)
}
