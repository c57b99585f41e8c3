import { setTimeout as sleep } from 'node:timers/promises'
import { retry } from '@retrylens/sdk'
import { DAY_MS, MINUTE_MS } from '../../model/time.ts'
import type { Channel } from './channel-config.ts'
import { formatFor, type Outgoing } from './formats.ts'
import type { Notification } from './notification.ts'
import { DeliveryError, post } from './post.ts'

/** A notification is given up this long after it was made. */
const PATIENCE_MS = DAY_MS
/** A webhook's receiver may answer 400 only because its secret is being changed. */
const WEBHOOK_REFUSAL_PATIENCE_MS = 15 * MINUTE_MS
const MAX_DELAY_MS = 15_000
/** How long a request in flight may take to finish at shutdown. Cutting it off would mean sending it again. */
const GRACE_MS = 2000
/** Slack allows a message a second, and PagerDuty about 120 events a minute. */
const PAUSE_MS: Record<Channel['type'], number> = { slack: 1000, pagerduty: 500, webhook: 0, alertmanager: 0 }

export interface SenderHost {
  /** The channel's oldest pending notification. */
  next(): Notification | undefined
  /** A request to repeat while nothing is pending, if one is due. */
  reminder(): Outgoing | undefined
  baseUrl(): string
  /** Stores the notification's new state. It does not throw. */
  record(notification: Notification): Promise<void>
  onFailedAttempt(error: string): void
}

/** Delivers one channel's notifications, one at a time and in order. */
export class Sender {
  readonly channel: Channel
  readonly #host: SenderHost
  readonly #stopping = new AbortController()
  readonly #cutOff = new AbortController()
  #running: Promise<void> | undefined
  #inFlight: Promise<void> | undefined

  constructor(channel: Channel, host: SenderHost) {
    this.channel = channel
    this.#host = host
  }

  /** Starts on whatever is waiting, unless it is already at work. */
  wake(): void {
    this.#running ??= this.#drain().finally(() => {
      this.#running = undefined
    })
  }

  async stop(): Promise<void> {
    const timer = setTimeout(() => this.#cutOff.abort(), GRACE_MS)
    this.#stopping.abort()
    await this.#running
    clearTimeout(timer)
  }

  async #drain(): Promise<void> {
    const { signal } = this.#stopping
    const reminder = this.#host.next() ? undefined : this.#host.reminder()
    if (reminder) await post(reminder, this.#cutOff.signal).catch(({ message }) => this.#host.onFailedAttempt(message))
    for (let next = this.#host.next(); next && !signal.aborted; next = this.#host.next()) {
      next.state = await this.#deliver(next)
      if (next.state === 'pending') return
      await this.#host.record(next)
      await sleep(PAUSE_MS[this.channel.type], undefined, { signal }).catch(() => {})
    }
  }

  async #deliver(notification: Notification): Promise<Notification['state']> {
    const age = (): number => Date.now() - notification.createdAt
    const refusalPatienceMs = this.channel.type === 'webhook' ? WEBHOOK_REFUSAL_PATIENCE_MS : 0
    const isFinal = (error: unknown): boolean =>
      !(error instanceof DeliveryError) || (error.refused && age() >= refusalPatienceMs)
    const timeBudgetMs = PATIENCE_MS - age()
    if (timeBudgetMs <= 0) {
      notification.error ??= 'It waited for more than a day'
      return 'failed'
    }
    try {
      await retry(() => this.#attempt(notification), {
        operation: 'notify',
        dependency: this.channel.name,
        idempotent: true,
        maxAttempts: Number.POSITIVE_INFINITY,
        baseDelayMs: 500,
        maxDelayMs: MAX_DELAY_MS,
        timeBudgetMs,
        quota: false,
        signal: this.#stopping.signal,
        // A 401 or a 404 may be a proxy's while the channel is down, or a setting that someone is about to mend.
        classify: (error) => ({ errorClass: isFinal(error) ? 'permanent' : 'transient' }),
      })
      return 'delivered'
    } catch {
      if (!this.#stopping.signal.aborted) return 'failed'
      return (this.#inFlight ?? Promise.reject()).then(
        () => 'delivered',
        () => 'pending',
      )
    } finally {
      this.#inFlight = undefined
    }
  }

  #attempt(notification: Notification): Promise<void> {
    const send = async (): Promise<void> => {
      const earlierError = notification.error
      try {
        await post(formatFor(this.channel, notification, this.#host.baseUrl(), Date.now()), this.#cutOff.signal)
        Object.assign(notification, { triedAt: Date.now(), error: null })
      } catch (error) {
        if (this.#cutOff.signal.aborted) throw error
        const message = error instanceof DeliveryError ? error.message : 'The request could not be made'
        Object.assign(notification, { triedAt: Date.now(), error: message })
        this.#host.onFailedAttempt(message)
        if (message !== earlierError) await this.#host.record(notification)
        throw error
      }
    }
    this.#inFlight = send()
    return this.#inFlight
  }
}
