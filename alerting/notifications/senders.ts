import { isDeepStrictEqual } from 'node:util'
import type { Logger } from 'pino'
import type { AlertingMetrics } from '../metrics.ts'
import type { Channel } from './channels/index.ts'
import { Sender, type SenderHost } from './sender.ts'

export interface SendersOptions {
  log: Logger
  metrics: AlertingMetrics
  baseUrl(): string
}

export type Queue = Omit<SenderHost, 'baseUrl' | 'onFailedAttempt'>

/** A sender for each channel, so that none holds up another. */
export class Senders {
  readonly #options: SendersOptions
  readonly #queueOf: (channel: Channel) => Queue
  readonly #senders = new Map<string, Sender>()

  constructor(options: SendersOptions, queueOf: (channel: Channel) => Queue) {
    this.#options = options
    this.#queueOf = queueOf
  }

  get names(): string[] {
    return [...this.#senders.keys()]
  }

  /** Keeps a sender for each of these channels, and no other. One whose settings changed starts afresh. */
  async keep(channels: readonly Channel[]): Promise<void> {
    const byName = new Map(channels.map((channel) => [channel.name, channel]))
    const stale = [...this.#senders].filter(([name, { channel }]) => !isDeepStrictEqual(byName.get(name), channel))
    for (const [name] of stale) this.#senders.delete(name)
    await Promise.all(stale.map(([, sender]) => sender.stop()))
    for (const channel of channels) {
      if (!this.#senders.has(channel.name)) this.#senders.set(channel.name, this.#senderFor(channel))
    }
  }

  wake(): void {
    for (const sender of this.#senders.values()) sender.wake()
  }

  #senderFor(channel: Channel): Sender {
    const { log, metrics, baseUrl } = this.#options
    const queue = this.#queueOf(channel)
    const labels = { channel: channel.name }
    for (const result of ['delivered', 'failed']) metrics.notifications.inc({ ...labels, result }, 0)
    metrics.failedAttempts.inc(labels, 0)
    return new Sender(channel, {
      ...queue,
      baseUrl,
      onFailedAttempt: () => metrics.failedAttempts.inc(labels),
      record: (notification) => {
        const { id, state, error } = notification
        if (state !== 'pending') metrics.notifications.inc({ ...labels, result: state })
        if (state === 'failed') log.error({ ...labels, id, error }, 'A notification was given up')
        if (state === 'pending')
          log.warn({ ...labels, id, error }, 'A notification was not delivered, and will be tried again')
        return queue.record(notification)
      },
    })
  }
}
