import { real } from '../real.ts'
import { warnOnce } from '../recorder/warn.ts'
import { type Batch, type Collector, isLoopback, type Reply, type Transport } from './transport.ts'

const MIN_RETRY_AFTER_MS = 250
const MAX_RETRY_AFTER_MS = 30_000
const FAILURES_BEFORE_WARNING = 3
/** A request that fails within this may only have met a kept-alive connection that the collector had closed. */
const MOMENT_MS = 250

/** A batch that has left the backlog. It may be stored although no answer says so, so it is resent as it is. */
export interface Parcel {
  batch: Batch
  /** How many spans left the backlog before it. */
  position: number
  state: 'waiting' | 'handed over' | 'begun'
  /** When its last two tries failed, the latest first. A request to wait is no failure. */
  failedAt: number[]
  failedSlowly: boolean
}

/** Gets batches acknowledged: it makes the requests, and reads the answers. When to send is for others to say. */
export class Delivery {
  /** Oldest first. */
  readonly unacknowledged: Parcel[] = []
  /** Called whenever a request has progressed or ended. */
  readonly observers = new Set<() => void>()
  /** Since the last acknowledgement. */
  failures = 0
  /** Until when the collector asked to be left alone. */
  busyUntil = 0
  /** When the collector last stored something, or asked us to wait. */
  heardAt = Number.NEGATIVE_INFINITY
  /** When a request last got a step further. */
  progressedAt = Number.NEGATIVE_INFINITY
  /** Whether the collector runs on this machine. */
  isLocal = false
  /** While set, a failure prints nothing: one warning at the end says it all. */
  isEnding = false
  private readonly transport: Transport
  private address = ''
  private lastProblem = 'no answer'

  constructor(transport: Transport) {
    this.transport = transport
  }

  get underWay(): number {
    return this.unacknowledged.filter(({ state }) => state !== 'waiting').length
  }

  add(batch: Batch, position: number): Parcel {
    const parcel: Parcel = { batch, position, state: 'waiting', failedAt: [], failedSlowly: false }
    this.unacknowledged.push(parcel)
    return parcel
  }

  send(parcel: Parcel, collector: Collector): void {
    const { origin, pathname } = new URL(collector.url)
    this.address = origin + pathname
    this.isLocal = isLoopback(collector.url)
    parcel.state = 'handed over'
    let begunAt = Number.POSITIVE_INFINITY
    this.transport.send(collector, parcel.batch, {
      onProgress: () => {
        parcel.state = 'begun'
        this.progressedAt = real.now()
        begunAt = Math.min(begunAt, this.progressedAt)
        this.notify()
      },
      onReply: (reply) => {
        parcel.state = 'waiting'
        this.read(parcel, reply, real.now() - begunAt)
        this.notify()
      },
    })
  }

  /** Whether the tries since `time` show that nobody is there: two quick failures, or one after a wait in vain. */
  isMissingSince(time: number): boolean {
    return this.unacknowledged.some(({ failedAt: [last = -Infinity, before = -Infinity], failedSlowly }) =>
      failedSlowly ? last >= time - MOMENT_MS : before >= time,
    )
  }

  warnOfUnsent(): void {
    warnOnce('unsent', `Some attempts may not have reached ${this.address}: ${this.lastProblem}.`)
  }

  private notify(): void {
    for (const observer of [...this.observers]) observer()
  }

  private read(parcel: Parcel, { status, retryAfterMs, message }: Reply, tookMs: number): void {
    const problem = [status && `HTTP ${status}`, message].filter(Boolean).join(', ')
    const { spans } = parcel.batch
    if (status === 413 && spans.length > 1) {
      warnOnce('too large', `${this.address} refused a request as too large (${problem}). It is sent again in parts.`)
      const half = spans.length >> 1
      this.remove(parcel)
      for (const part of [spans.slice(0, half), spans.slice(half)]) {
        this.add({ ...parcel.batch, spans: part }, parcel.position)
      }
      return
    }
    const isRefusedForGood = status === 400 || status === 413
    if (isRefusedForGood || (status !== undefined && status < 300)) {
      if (isRefusedForGood || message) {
        warnOnce('rejected', `${this.address} rejected attempts, which are lost: ${problem}`)
      }
      this.remove(parcel)
      return
    }
    if (retryAfterMs === undefined) {
      parcel.failedAt = [real.now(), ...parcel.failedAt.slice(0, 1)]
      parcel.failedSlowly = status === undefined && tookMs > MOMENT_MS
    } else {
      this.heardAt = real.now()
      this.busyUntil = this.heardAt + Math.min(Math.max(retryAfterMs, MIN_RETRY_AFTER_MS), MAX_RETRY_AFTER_MS)
    }
    this.noteFailure(status, problem)
  }

  private remove(parcel: Parcel): void {
    const index = this.unacknowledged.indexOf(parcel)
    if (index >= 0) this.unacknowledged.splice(index, 1)
    this.heardAt = real.now()
    this.failures = 0
    this.lastProblem = 'no answer'
  }

  private noteFailure(status: number | undefined, problem: string): void {
    this.failures++
    // Node names the header when a token holds a character that cannot be sent.
    const isUnauthorised = status === 401 || status === 403 || problem.includes('"authorization"')
    const remedy = isUnauthorised ? 'Check RETRYLENS_INGEST_TOKEN' : 'Check RETRYLENS_ENDPOINT and the service'
    this.lastProblem = `${problem}. ${remedy}`
    if (this.isEnding || (!isUnauthorised && this.failures < FAILURES_BEFORE_WARNING)) return
    warnOnce(remedy, `Cannot export to ${this.address}: ${this.lastProblem}. Counts are kept in memory meanwhile.`)
  }
}
