import { real } from '../real.ts'
import { reportOpen } from '../recorder/open.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import { Backlog } from './backlog.ts'
import { Delivery } from './delivery.ts'
import type { Destination } from './destination.ts'
import { RunningTotals } from './running-totals.ts'
import type { FoldedCall } from './summaries.ts'
import type { Collector, Transport } from './transport.ts'

export const BATCH_SIZE = 1000
/** With the request's own time, this is what a fatal signal can lose. */
const EXPORT_DELAY_MS = 175
const MAX_BACKOFF_MS = 3000
const MAX_UNDER_WAY = 4
/** Unacknowledged batches cannot be folded, so they are few. */
const MAX_UNACKNOWLEDGED = 64

/** Holds the attempts for one destination, and sends them in the background. It never keeps the process alive. */
export class Sender {
  readonly backlog = new Backlog()
  readonly delivery: Delivery
  /** How many spans have left the backlog. */
  taken = 0
  private readonly totals = new RunningTotals()
  private readonly transport: Transport
  private readonly destination: Destination
  private timer: NodeJS.Timeout | undefined
  /** When what is in the backlog should leave. */
  private dueAt: number | undefined
  /** The recorder holds failures, which it hands over when asked. */
  private isExpecting = false
  private closed = false

  constructor(transport: Transport, destination: Destination) {
    this.transport = transport
    this.destination = destination
    this.delivery = new Delivery(transport)
    this.delivery.observers.add(() => this.schedule())
  }

  get isIdle(): boolean {
    return this.backlog.isEmpty && this.delivery.unacknowledged.length === 0
  }

  add(span: AttemptSpan): void {
    this.backlog.add(span)
    this.wake()
    if (this.backlog.ready === BATCH_SIZE && this.delivery.failures === 0) this.schedule()
  }

  fold(call: FoldedCall, startMs: number, durationMs: number): void {
    this.backlog.addFirstTrySuccess(call, startMs, durationMs)
    this.wake()
  }

  /** A failure waits in the recorder for its outcome. It leaves with the next batch, known or not. */
  expect(): void {
    this.isExpecting = true
    this.wake()
  }

  /** Sends one more batch, if it is the turn for one. */
  sendNext(): void {
    if (!this.maySend()) return
    const collector = this.collector()
    if (!collector) return
    const waiting = this.delivery.unacknowledged.find(({ state }) => state === 'waiting')
    if (waiting) this.delivery.send(waiting, collector)
    else if (this.backlog.ready > 0) this.sendNew(collector)
  }

  /** Sends everything up to `position` at once, without waiting for answers. */
  sendAll(position: number): void {
    const collector = this.collector()
    if (!collector) return
    const { unacknowledged, isEnding } = this.delivery
    for (const parcel of unacknowledged) if (parcel.state === 'waiting') this.delivery.send(parcel, collector)
    while (this.holdsAnyBefore(position) && (isEnding || unacknowledged.length < MAX_UNACKNOWLEDGED)) {
      this.sendNew(collector)
    }
  }

  /** Whether the backlog still has one of the first `position` spans. */
  holdsAnyBefore(position: number): boolean {
    return this.taken < position && this.backlog.ready > 0
  }

  close(): void {
    this.closed = true
    real.clearTimeout(this.timer)
  }

  /** A backlog goes one batch at a time, at the collector's pace. Its last batch need not wait for a slow answer. */
  private maySend(): boolean {
    const { underWay, failures } = this.delivery
    return underWay === 0 || (failures === 0 && underWay < MAX_UNDER_WAY && this.backlog.ready < BATCH_SIZE)
  }

  /** With nowhere to send to, nothing is kept. */
  private collector(): Collector | undefined {
    const collector = this.destination.collector()
    if (collector) return collector
    this.backlog.seal()
    this.take(Number.POSITIVE_INFINITY)
    this.delivery.unacknowledged.length = 0
    return undefined
  }

  private take(limit: number): AttemptSpan[] {
    const spans = this.backlog.take(limit)
    this.taken += spans.length
    this.settle()
    return spans
  }

  private settle(): void {
    if (this.backlog.isEmpty && !this.isExpecting) this.dueAt = undefined
  }

  private sendNew(collector: Collector): void {
    const position = this.taken
    const resource = this.destination.resource()
    const batch = { resource, spans: this.totals.extend(this.take(BATCH_SIZE), resource) }
    this.delivery.send(this.delivery.add(batch, position), collector)
  }

  private wake(): void {
    if (this.dueAt !== undefined) return
    this.dueAt = real.now() + EXPORT_DELAY_MS
    if (this.destination.collector()) this.transport.prepare()
    this.schedule()
  }

  private schedule(): void {
    real.clearTimeout(this.timer)
    const delayMs = this.delayMs()
    if (this.closed || delayMs === undefined) return
    this.timer = real.detached(() => real.setTimeout(() => this.sendInBackground(), Math.max(delayMs, 0)).unref())
  }

  /** Undefined if only an answer or a new attempt can give reason to send. */
  private delayMs(): number | undefined {
    const { failures, busyUntil, unacknowledged } = this.delivery
    if ((this.isIdle && !this.isExpecting) || !this.maySend()) return undefined
    const busyMs = Math.max(busyUntil - real.now(), 0)
    const backoffMs = Math.min(EXPORT_DELAY_MS * 2 ** failures, MAX_BACKOFF_MS) * (0.5 + real.random() / 2)
    if (failures > 0) return busyMs + backoffMs
    if (this.backlog.ready >= BATCH_SIZE || unacknowledged.some(({ state }) => state === 'waiting')) return busyMs
    return this.dueAt && Math.max(this.dueAt - real.now(), busyMs)
  }

  private sendInBackground(): void {
    if (this.isExpecting) reportOpen()
    this.isExpecting = false
    this.settle()
    // During an outage summaries stay open, so that they grow in count and not in number.
    if (this.delivery.failures === 0) this.backlog.seal()
    this.sendNext()
    this.schedule()
  }
}
