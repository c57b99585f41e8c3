import { setTimeout as sleep } from 'node:timers/promises'
import { retry } from '@retrylens/sdk'
import { DAY_MS, MINUTE_MS } from '../../model/time.ts'
import { type Channel, contextOf, requestFor, typeOf } from './channels/index.ts'
import type { Notification, NotifiedAlert } from './notification.ts'
import { DeliveryError, post } from './post.ts'

/** A notification is given up this long after it was made. */
const PATIENCE_MS = DAY_MS
const MAX_DELAY_MS = 15_000
/** How long a request in flight may take to finish at shutdown. Cutting it off would mean sending it again. */
const GRACE_MS = 2000
const REMINDER_MS = MINUTE_MS

export interface SenderHost {
  /** The channel's oldest pending notification. */
  next(): Notification | undefined
  /** Asked before each try. It does not throw. */
  isStillDue(notification: Notification): Promise<boolean>
  /** The firing alerts that the channel has been told of. */
  toldFiring(): NotifiedAlert[]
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
  #remindedAt = 0
  #withdrawn = false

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
    if (!this.#host.next()) await this.#remind()
    for (let next = this.#host.next(); next && !signal.aborted; next = this.#host.next()) {
      next.state = await this.#deliver(next)
      if (next.state === 'pending') return
      await this.#host.record(next)
      if (next.state !== 'withdrawn') await sleep(typeOf(this.channel).pauseMs, undefined, { signal }).catch(() => {})
    }
  }

  async #remind(): Promise<void> {
    const { reminder } = typeOf(this.channel)
    const now = Date.now()
    if (!reminder || now - this.#remindedAt < REMINDER_MS) return
    this.#remindedAt = now
    const alerts = this.#host.toldFiring()
    if (alerts.length === 0) return
    const request = reminder(this.channel, alerts, contextOf(this.#host.baseUrl(), now))
    await post(request, this.#cutOff.signal).catch(({ message }) => this.#host.onFailedAttempt(message))
  }

  async #deliver(notification: Notification): Promise<Notification['state']> {
    const age = (): number => Date.now() - notification.createdAt
    const { refusalPatienceMs } = typeOf(this.channel)
    const isFinal = (error: unknown): boolean =>
      !(error instanceof DeliveryError) || (error.refused && age() >= refusalPatienceMs)
    const timeBudgetMs = PATIENCE_MS - age()
    if (timeBudgetMs <= 0) {
      notification.error ??= 'It waited for more than a day'
      notification.triedAt = Date.now()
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
      if (this.#withdrawn) return 'withdrawn'
      if (!this.#stopping.signal.aborted) return 'failed'
      return (this.#inFlight ?? Promise.reject()).then(
        () => 'delivered',
        () => 'pending',
      )
    } finally {
      this.#inFlight = undefined
      this.#withdrawn = false
    }
  }

  #attempt(notification: Notification): Promise<void> {
    const send = async (): Promise<void> => {
      this.#withdrawn = !(await this.#host.isStillDue(notification))
      if (this.#withdrawn) throw new Error('It is no longer due')
      const earlierError = notification.error
      try {
        await post(requestFor(this.channel, notification, this.#host.baseUrl(), Date.now()), this.#cutOff.signal)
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
