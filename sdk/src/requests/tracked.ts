import { idempotencyKeyOf, isIdempotentRequest } from '../methods.ts'
import { type Attempt, currentScope, type Failure, type Scope } from '../recorder/index.ts'
import { type Cause, causeAfter, currentCause, noteRequest } from './causes.ts'
import { type Declared, declaredBy, mayDeclare } from './declared.ts'
import { anyFailures, type Description, type Doubt, FailedRequest, failuresUnder } from './failures.ts'
import { continueCall, keysOf, type Link, loopAttemptAround } from './linking.ts'
import { type History, historyOf } from './polls.ts'
import { habitOf, isRoutine } from './routine.ts'
import { likenessOf } from './sameness.ts'
import { endpointOf, headerMap, type SentRequest } from './sent.ts'
import { currentSite, type Route, type Site, sampleSite } from './sites.ts'

const NO_ROUTE: Route = { site: undefined, pausedMs: 0 }

/** Who sent a request, and why. */
export interface Sender {
  scope: Scope
  cause: Cause | undefined
  /** Where the request had to wait in a pool, whose own stack says nothing of it. */
  queued?: { site: Site | undefined } | undefined
}

export const currentSender = (): Sender => ({ scope: currentScope(), cause: currentCause() })

/** One request with the redirects that follow it, recorded as one attempt. */
export class Tracked {
  readonly attempt: Attempt
  readonly request: SentRequest
  readonly scope: Scope
  /** Of the request at first, and of what follows it once it has failed. */
  cause: Cause | undefined
  private readonly history: History | undefined
  private readonly awaitedBy: FailedRequest[] | undefined
  private headers: Map<string, string> | undefined = undefined
  private declared: Declared | undefined = undefined
  private description: Description | undefined = undefined
  private readonly route: Route = NO_ROUTE
  private identified = false
  private answered = false
  private link: Link | undefined = undefined
  private doubt: Doubt | undefined = undefined

  constructor(attempt: Attempt, request: SentRequest, { scope, cause, queued }: Sender) {
    this.attempt = attempt
    this.request = request
    this.scope = scope
    this.cause = cause
    this.history = attempt.silent ? undefined : historyOf(request, scope.inbound)
    noteRequest()
    const alike = cause && failuresUnder(endpointOf(request))
    const before = alike && (cause.leads.find((lead) => alike.has(lead as FailedRequest)) as FailedRequest | undefined)
    if (before) {
      // A retry that has waited its turn in a queue comes of another request's failure, long after its own backoff.
      const pausedMs = before === cause.leads[0] ? cause.pausedMs : Math.max(cause.pausedMs, before.sleptMs)
      this.route = { site: queued ? queued.site : currentSite(), pausedMs }
      if (before.doubt) before.doubt.identifySequel ??= () => request.content?.complete !== false && this.identify()
    } else if (this.history?.noteStart(attempt.startedAt)) this.history.noteSite(queued ? queued.site : sampleSite())
    this.awaitedBy = cause?.leads.filter(
      (lead): lead is FailedRequest => lead instanceof FailedRequest && lead.requestBegun(),
    )
  }

  /** A response that is no failure has begun. */
  accept(): void {
    this.noteAnswer()
    this.resolveDoubt()
  }

  private noteAnswer(): void {
    if (this.answered) return
    this.answered = true
    this.identify()
    if (this.awaitedBy) for (const failure of this.awaitedBy) failure.requestAnswered()
  }

  private resolveDoubt(): void {
    this.doubt?.resolve()
    this.doubt = undefined
  }

  /** Finds which attempt of which call the request is. That waits for the answer, since only then has the body been seen. */
  private identify(): void {
    if (this.identified) return
    this.identified = true
    const { attempt, request, history, cause, route } = this
    if (attempt.heldBy || mayDeclare(request)) this.readHeaders()
    if (history && anyFailures() && failuresUnder(endpointOf(request))) {
      const checksum = request.content?.checksum()
      this.link = continueCall({ attempt, description: this.describe(), cause, route, history, checksum })
      this.doubt = this.link?.doubt
      const previous = this.link?.previous
      const habit = previous?.attempt.failure && habitOf(attempt.call, previous.attempt.failure)
      if (habit) habit.unretried = 0
    }
    // The attempts before it are believed to have been made, though they were not seen to lead here.
    if (attempt.number === 1 && !attempt.call.enclosing && (this.declared?.attempt ?? 1) > 1) {
      attempt.number = this.declared?.attempt ?? 1
      attempt.backoffMs = undefined
    }
  }

  succeed(): void {
    const { attempt, history } = this
    if (!attempt.running) return
    const isFirstTry = attempt.number === 1 && ((attempt.heldBy ?? attempt.mergedInto)?.number ?? 1) === 1
    attempt.succeed(attempt.statusCode)
    attempt.call.end()
    if (isFirstTry) history?.noteSuccess(attempt.endedAt ?? 0, this.request.content)
  }

  fail(failure: Failure, cancelledBy?: 'caller' | 'timer'): void {
    const { attempt } = this
    if (!attempt.running) return
    this.noteAnswer()
    this.readHeaders()
    const cutOff = cancelledBy === 'timer'
    const isTimeout = cutOff && this.link?.previous?.cutOff === true
    const isFinal = cancelledBy === 'caller'
    const habit = habitOf(attempt.call, failure)
    if (!attempt.silent && !isFinal && !(habit && isRoutine(habit))) {
      const description = this.describe()
      const keys = Object.values(keysOf(attempt, description, 1)).filter((key): key is string => !!key)
      const failed = new FailedRequest(attempt, description, keys, loopAttemptAround(attempt)?.call)
      // While a good response's body was arriving, causes may not have been followed.
      if (attempt.statusCode === undefined) failed.follows = this.link?.follows
      failed.cutOff = cutOff
      failed.retrySite = this.link?.retrySite
      failed.polledEveryMs = this.link?.polledEveryMs
      failed.doubt = this.doubt
      attempt.isInDoubt = this.doubt !== undefined
      if (habit) failed.onUnretried = () => habit.unretried++
      this.cause = causeAfter(failed, this.cause)
    } else this.resolveDoubt()
    attempt.failAs(isTimeout ? { ...failure, errorClass: 'timeout', errorType: 'TimeoutError' } : failure)
    if (cancelledBy && !isTimeout) attempt.call.end('aborted')
    else
      attempt.call.end(
        failure.errorClass === 'permanent' && attempt.number === 1 && !this.doubt ? 'permanent' : undefined,
      )
  }

  private readHeaders(): Map<string, string> {
    if (this.headers) return this.headers
    const { call } = this.attempt
    const headers = headerMap(this.request)
    this.headers = headers
    this.declared = declaredBy(headers)
    call.inferred = this.declared.attempt === undefined && this.declared.id === undefined
    call.maxAttempts = this.declared.maxAttempts
    call.idempotencyKey = idempotencyKeyOf(headers)
    // A vendor's client retries its own POSTs by design, and every gRPC call is one.
    const isVendors = !call.inferred || headers.get('content-type')?.startsWith('application/grpc')
    call.idempotent = isIdempotentRequest(this.request.method, headers) || (isVendors ? undefined : false)
    return headers
  }

  private describe(): Description {
    const headers = this.readHeaders()
    // A body that was still being sent when the answer came may be whole by now.
    if (this.description?.whole === undefined) {
      const { request } = this
      this.description = {
        ...likenessOf(request, headers),
        endpoint: endpointOf(request),
        declared: this.declared as Declared,
      }
    }
    return this.description
  }
}
