import { coverage } from '../coverage.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import { destinationOf, type ExportOptions, optionsInEnvironment } from './destination.ts'
import { flush, flushBlocking, type Wait } from './flush.ts'
import { hostWorkers, joinHost, type Message, type WorkerSettings } from './relay.ts'
import { reporter } from './report.ts'
import { Sender } from './sender.ts'
import type { FoldedCall } from './summaries.ts'
import { chooseTransport } from './transports.ts'

/** After this many ticks with nothing to send, the export thread's memory is given back. */
const IDLE_TICKS = 6

/** The way out for one thread's attempts: through the main thread if this is a worker, and else to the collector. */
export class Outlet {
  readonly transport = chooseTransport()
  readonly own: Sender
  private readonly options: ExportOptions
  private readonly host = joinHost()
  private readonly workers = this.host ? undefined : hostWorkers((message) => this.receive(message))
  /** For workers that have a name or a collector of their own. */
  private readonly others = new Map<string, Sender>()
  private readonly report: () => boolean
  private librariesPosted = 0
  private takenAtTick = 0
  private idleTicks = 0

  /** `options` is read at each use. */
  constructor(options: ExportOptions) {
    this.options = options
    const destination = destinationOf(() => options)
    this.own = new Sender(this.transport, destination)
    this.report = reporter(this.transport, destination)
  }

  /** Whether this thread can be stopped with no warning, and another sends for it. */
  get isRelayed(): boolean {
    return this.host !== undefined
  }

  get isIdle(): boolean {
    return this.senders.every((sender) => sender.isIdle)
  }

  add(span: AttemptSpan): void {
    if (!this.host?.post({ span, settings: this.settingsToPost() })) this.own.add(span)
  }

  fold(call: FoldedCall, startMs: number, durationMs: number): void {
    const isPosted = this.host?.post({ folded: [copyOf(call), startMs, durationMs], settings: this.settingsToPost() })
    if (!isPosted) this.own.fold(call, startMs, durationMs)
  }

  async flush(wait: Wait): Promise<void> {
    this.workers?.read()
    await Promise.all([this.host?.flush(wait), ...this.senders.map((sender) => flush(sender, wait))])
  }

  flushBlocking(wait: Wait): void {
    this.workers?.read()
    flushBlocking(this.senders, this.transport, wait)
  }

  /** From now on, what a flush leaves behind is lost. */
  beginEnding(): void {
    this.workers?.close()
    for (const { delivery } of this.senders) delivery.isEnding = true
  }

  /** Call it every ten seconds or so. */
  tick(): void {
    if (this.host) this.postCoverage()
    const taken = this.senders.reduce((sum, sender) => sum + sender.taken, 0)
    const isBusy = taken !== this.takenAtTick || !this.isIdle || (!this.host && this.report())
    this.takenAtTick = taken
    this.idleTicks = isBusy ? 0 : this.idleTicks + 1
    if (this.idleTicks === IDLE_TICKS) this.transport.close()
  }

  /** Requests that are under way may still arrive, so the transport outlives them. */
  close(): void {
    this.host?.close()
    const closeIfQuiet = (): void => {
      if (this.senders.every(({ delivery }) => delivery.underWay === 0)) this.transport.close()
    }
    for (const sender of this.senders) {
      sender.close()
      sender.delivery.observers.add(closeIfQuiet)
    }
    closeIfQuiet()
  }

  private get senders(): Sender[] {
    return [this.own, ...this.others.values()]
  }

  /** The main thread reports what the whole process watches. */
  private postCoverage(): void {
    const { hookedLibraries: hooked, missedLibraries: missed, servedHosts } = coverage
    this.host?.post({ hooked: [...hooked], missed: [...missed], hosts: servedHosts.commonest() })
    this.librariesPosted = hooked.size + missed.size
  }

  private settingsToPost(): WorkerSettings {
    // A short job may be gone before its first tick.
    if (coverage.hookedLibraries.size + coverage.missedLibraries.size > this.librariesPosted) this.postCoverage()
    return { given: this.options, inEnvironment: optionsInEnvironment() }
  }

  private receive(message: Message): Promise<void> | undefined {
    if ('flush' in message) return this.flush(message.flush)
    if ('span' in message) this.senderFor(message.settings).add(message.span)
    else if ('folded' in message) this.senderFor(message.settings).fold(...message.folded)
    else {
      for (const library of message.hooked) coverage.hookedLibraries.add(library)
      for (const library of message.missed) coverage.missedLibraries.add(library)
      for (const host of message.hosts) coverage.servedHosts.note(host)
    }
    return undefined
  }

  /** A worker reports as its process does, except where it was told otherwise. */
  private senderFor({ given, inEnvironment }: WorkerSettings): Sender {
    const unlike = (theirs: ExportOptions, ours: ExportOptions): [string, unknown][] =>
      Object.entries(theirs).filter(([name, value]) => value && value !== Reflect.get(ours, name))
    const differences = [...unlike(inEnvironment, optionsInEnvironment()), ...unlike(given, this.options)]
    if (differences.length === 0) return this.own
    const key = JSON.stringify(differences)
    const options = (): ExportOptions => ({ ...this.options, ...Object.fromEntries(differences) })
    const sender = this.others.get(key) ?? new Sender(this.transport, destinationOf(options))
    this.others.set(key, sender)
    return sender
  }
}

function copyOf(call: FoldedCall): FoldedCall {
  const { operation, dependency, library, libraryVersion, inferred, quotaAvailable, quotaCapacity } = call
  return { operation, dependency, library, libraryVersion, inferred, quotaAvailable, quotaCapacity }
}
