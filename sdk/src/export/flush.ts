import { real } from '../real.ts'
import { BATCH_SIZE, type Sender } from './sender.ts'
import { Silence } from './silence.ts'
import type { Transport } from './transport.ts'

export const DEFAULT_TIMEOUT_MS = 5000
const STEP_MS = 50

export interface Wait {
  /** For the whole wait. */
  timeoutMs: number
  /** Gives up early on a silent collector. A request that has left is stored whether or not we wait for its answer. */
  isBrief: boolean
}

/** Gets what a sender holds now acknowledged, step by step, so that either a timer or a blocked thread can drive it. */
class Flush {
  private readonly sender: Sender
  private readonly wait: Wait
  private readonly startedAt = real.now()
  private position = 0
  private isSealed = false
  private isFolded = false
  private readonly silence = new Silence()
  private steppedAt = this.startedAt

  constructor(sender: Sender, wait: Wait) {
    this.sender = sender
    this.wait = wait
  }

  /** Whether there is reason to wait on. */
  step(): boolean {
    const { sender, startedAt } = this
    const { delivery } = sender
    const now = real.now()
    const deadline = startedAt + this.wait.timeoutMs
    if (!this.isSealed) this.cover(sender.backlog.seal())
    if (this.isDone) return false
    const isMissing = delivery.isMissingSince(startedAt)
    if (!isMissing && delivery.busyUntil <= now) this.send(now >= (startedAt + deadline) / 2)
    if (this.isDone) return false
    const isHopeless = (isMissing || delivery.busyUntil >= deadline) && delivery.underWay === 0
    if (!isHopeless && now < deadline && !this.hasHeardTooLittle(now)) return true
    if (delivery.isEnding) delivery.warnOfUnsent()
    return false
  }

  private get isDone(): boolean {
    const { sender, position } = this
    const isUnanswered = sender.delivery.unacknowledged.some((parcel) => parcel.position < position)
    return this.isSealed && !sender.holdsAnyBefore(position) && !isUnanswered
  }

  private cover(isSealed: boolean): void {
    this.isSealed = isSealed
    this.position = this.sender.taken + this.sender.backlog.ready
  }

  /** Half of the time goes to the detail. What is left by then is folded, so that the counts have the other half. */
  private send(isLate: boolean): void {
    const { sender } = this
    const { failures, isEnding } = sender.delivery
    const isLastBatch = Math.min(this.position - sender.taken, sender.backlog.ready) <= BATCH_SIZE
    if (isLate && !isLastBatch && !this.isFolded) {
      sender.backlog.fold()
      this.isFolded = true
      this.cover(true)
    }
    if (isLate || (isLastBatch && (failures === 0 || isEnding))) sender.sendAll(this.position)
    else sender.sendNext()
  }

  private hasHeardTooLittle(now: number): boolean {
    const { delivery } = this.sender
    // Time in which this process did not run, and so could not send, is not held against the collector.
    const elapsedMs = Math.min(now - this.steppedAt, 2 * STEP_MS)
    const hasProgressed = delivery.progressedAt > this.steppedAt
    this.steppedAt = now
    if (!this.wait.isBrief || delivery.heardAt >= this.startedAt) return false
    const wouldLose = delivery.isEnding && this.sender.holdsAnyBefore(this.position)
    const isOurTurn = wouldLose || delivery.unacknowledged.some(({ state }) => state === 'handed over')
    const isSilent = !isOurTurn && !hasProgressed && delivery.underWay > 0
    if (!isSilent) this.silence.reset()
    return isSilent && this.silence.isTooLongAfter(elapsedMs, delivery.isLocal)
  }
}

const stepMs = (deadline: number): number => Math.max(Math.min(deadline - real.now(), STEP_MS), 0)

/** It keeps the process alive meanwhile, and never rejects. What could not be sent stays with the sender. */
export function flush(sender: Sender, wait: Wait): Promise<void> {
  const flushing = new Flush(sender, wait)
  const deadline = real.now() + wait.timeoutMs
  return new Promise((resolve) => {
    let timer: NodeJS.Timeout | undefined
    const step = (): void => {
      real.clearTimeout(timer)
      if (flushing.step()) {
        timer = real.detached(() => real.setTimeout(step, stepMs(deadline)))
        return
      }
      sender.delivery.observers.delete(step)
      resolve()
    }
    sender.delivery.observers.add(step)
    step()
  })
}

/** The same for when the event loop will not run again. */
export function flushBlocking(senders: Sender[], transport: Transport, wait: Wait): void {
  const deadline = real.now() + wait.timeoutMs
  let flushes = senders.map((sender) => new Flush(sender, wait))
  do flushes = flushes.filter((flushing) => flushing.step())
  while (flushes.length > 0 && transport.block(stepMs(deadline)))
}
