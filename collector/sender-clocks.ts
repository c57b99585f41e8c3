import type { Database } from '../store/database.ts'
import { SENDER_MEMORY_MS, type SkewedSender } from '../store/read/senders.ts'
import { LIMITS } from './limits.ts'
import { HOST_KEYS } from './otlp/span.ts'
import { PendingRows } from './pending-rows.ts'
import type { Sender } from './sender.ts'
import { name } from './values.ts'

/** Alerts still see spans that are this far from our time. */
const TOLERANCE_MS = 30_000
/** A lag is taken for a wrong clock once it has been steady for so long. A backlog's lag shrinks as it is sent. */
const STEADY_FOR_MS = 12_000
/** Exporters commonly send every five seconds, so their lag varies by that much. */
const JITTER_MS = 6000
const REFRESH_MS = 20_000

export interface Arrival {
  /** When the request began, in epoch ms by our clock. */
  at: number
  /** The same by the sender's, if it said. */
  sentAt: number | undefined
  address: string
}

interface Clock {
  /** 0 while it is on time. */
  offsetMs: number
  /** When the present lag was first seen, and the newest span's end then. */
  lagging: { at: number; lastEnd: number } | undefined
  heardAt: number
  writtenAt: number
}

/** Finds the senders whose clocks are wrong. Their spans keep their times, which are part of their identity. */
export class SenderClocks {
  readonly #rows: PendingRows
  readonly #onSkewed: (sender: Omit<SkewedSender, 'wholeService'>) => void
  /** Only senders that have been out of tolerance. */
  readonly #clocks = new Map<string, Clock>()
  /** When each service was last written as having a sender on time. */
  readonly #onTime = new Map<string, number>()

  constructor(db: Database, onSkewed: (sender: Omit<SkewedSender, 'wholeService'>) => void) {
    this.#rows = new PendingRows(db, 'sender_clocks')
    this.#onSkewed = onSkewed
  }

  /** True if the sender's offset has changed. */
  note(sender: Sender, arrival: Arrival): boolean {
    if (sender.lastStart === 0) return false
    const { environment, service, resource } = sender
    const { at } = arrival
    const host = name(HOST_KEYS.map((key) => resource.get(key)).find(Boolean) ?? arrival.address) || 'unknown'
    const serviceKey = JSON.stringify([environment, service])
    const key = serviceKey + host
    const write = (named: string, offsetMs: number): void =>
      this.#rows.set(serviceKey + named, {
        environment,
        service,
        sender: named,
        offset_ms: offsetMs,
        seen: Math.floor(at / 1000),
      })

    const clock = this.#clocks.get(key) ?? { offsetMs: 0, lagging: undefined, heardAt: at, writtenAt: 0 }
    const measured = measure(clock, sender, arrival)
    if (measured === 0 && Math.abs(at - (this.#onTime.get(serviceKey) ?? 0)) >= REFRESH_MS) {
      this.#onTime.set(serviceKey, at)
      write('', 0)
    }
    // Senders that do not name their hosts can share an address, and take turns to be right and wrong.
    const wasJustWrong = clock.offsetMs !== 0 && Math.abs(at - clock.heardAt) < REFRESH_MS
    if (measured === 0 && wasJustWrong && arrival.sentAt === undefined) return false
    if (measured === 0) this.#clocks.delete(key)
    else if (this.#clocks.size < LIMITS.skewedSenders) this.#clocks.set(key, clock)
    else if (!this.#clocks.has(key)) return false
    clock.heardAt = at
    if (measured === undefined) return false

    const changed = Math.abs(measured - clock.offsetMs) > JITTER_MS
    if (changed && clock.offsetMs === 0) this.#onSkewed({ environment, service, sender: host, offsetMs: measured })
    if (changed) clock.offsetMs = measured
    if (changed || (measured !== 0 && Math.abs(at - clock.writtenAt) >= REFRESH_MS)) {
      clock.writtenAt = at
      write(host, clock.offsetMs)
    }
    return changed
  }

  save(now: number): Promise<void> {
    for (const [key, { heardAt }] of this.#clocks)
      if (Math.abs(now - heardAt) > SENDER_MEMORY_MS) this.#clocks.delete(key)
    for (const [key, writtenAt] of this.#onTime) if (Math.abs(now - writtenAt) > REFRESH_MS) this.#onTime.delete(key)
    return this.#rows.save()
  }
}

/** The sender's clock less ours: 0 within tolerance, and undefined while late spans could explain it as well. */
function measure(clock: Clock, { lastStart, firstEnd, lastEnd }: Sender, { at, sentAt }: Arrival): number | undefined {
  const beyondTolerance = (offset: number): number => (Math.abs(offset) > TOLERANCE_MS ? Math.round(offset) : 0)
  if (sentAt !== undefined) return beyondTolerance(sentAt - at)
  // No delay explains spans from the future. One of them among others that are on time is only a bad span.
  if (firstEnd - at > TOLERANCE_MS) return beyondTolerance(lastStart - at)
  const lag = at - lastEnd
  if (lag <= TOLERANCE_MS) return 0

  const { lagging } = clock
  if (!lagging || Math.abs(lag - (lagging.at - lagging.lastEnd)) > JITTER_MS) {
    clock.lagging = { at, lastEnd }
    return undefined
  }
  return at - lagging.at >= STEADY_FOR_MS ? beyondTolerance(-lag) : undefined
}
