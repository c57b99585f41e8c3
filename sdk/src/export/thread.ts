import { realpathSync } from 'node:fs'
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads'
import { real } from '../real.ts'
import { reasonOf } from '../recorder/warn.ts'
import type { Batch, Collector, Listener, Reply, Transport } from './transport.ts'

export interface Order {
  id: number
  collector: Collector
  /** As JSON, which crosses threads faster than objects do. */
  batch: string
}

/** Without a reply, it says that the request has got a step further. */
export interface Progress {
  id: number
  reply?: Reply
}

/** Node's own code calls `process.nextTick` as it starts a thread, and a fake clock may have replaced that. */
function unobserved<T>(work: () => T): T {
  const { nextTick } = process
  process.nextTick = real.nextTick
  try {
    return real.detached(work)
  } finally {
    process.nextTick = nextTick
  }
}

/** A thread dies as it starts if the working directory is gone, as an old release's is after a deploy. */
function isFolderGone(): boolean {
  try {
    // `process.cwd()` would answer from its cache.
    realpathSync.native('.')
    return false
  } catch (fault) {
    return (fault as NodeJS.ErrnoException).code === 'ENOENT'
  }
}

/**
 * Sends from a worker thread. That thread runs on while this one is exiting, and no mock, fake clock or tracer of the
 * application's is loaded in it. While no thread can be started, `fallback` sends.
 */
export class ThreadTransport implements Transport {
  readonly canBlock = true
  onFallback: (() => void) | undefined
  private readonly program: string
  private readonly fallback: Transport
  private readonly listeners = new Map<number, Listener>()
  /** How many messages the thread has posted. */
  private readonly posted = new Int32Array(new SharedArrayBuffer(4))
  private thread: { worker: Worker; port: MessagePort } | undefined
  private lastId = 0

  constructor(program: string, fallback: Transport) {
    this.program = program
    this.fallback = fallback
  }

  prepare(): void {
    try {
      if (!this.thread && !isFolderGone()) this.thread = unobserved(() => this.start())
    } catch {
      // The process may be at its limit of threads.
    }
    if (!this.thread) this.onFallback?.()
  }

  send(collector: Collector, batch: Batch, listener: Listener): void {
    this.prepare()
    if (!this.thread) return void this.fallback.send(collector, batch, listener)
    const id = ++this.lastId
    this.listeners.set(id, listener)
    try {
      this.thread.port.postMessage({ id, collector, batch: JSON.stringify(batch) } satisfies Order)
    } catch (fault) {
      real.nextTick(() => this.receive({ id, reply: { message: reasonOf(fault) } }))
    }
  }

  block(ms: number): boolean {
    if (!this.thread) return false
    const posted = Atomics.load(this.posted, 0)
    if (this.receiveAll()) return true
    Atomics.wait(this.posted, 0, posted, ms)
    this.receiveAll()
    return true
  }

  close(message = 'no answer'): void {
    this.fallback.close()
    this.thread?.port.close()
    void this.thread?.worker.terminate()
    this.thread = undefined
    for (const id of [...this.listeners.keys()]) this.receive({ id, reply: { message } })
  }

  private start(): { worker: Worker; port: MessagePort } {
    const { port1: port, port2: theirs } = new MessageChannel()
    const worker = new Worker(this.program, {
      eval: true,
      name: 'retrylens',
      // Neither the application's preloads nor its vendor's keys.
      execArgv: [],
      env: { NODE_TLS_REJECT_UNAUTHORIZED: process.env.NODE_TLS_REJECT_UNAUTHORIZED ?? '' },
      // Or Node would pipe them into the application's.
      stdout: true,
      stderr: true,
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
      workerData: { port: theirs, posted: this.posted },
      transferList: [theirs],
    })
    worker.on('error', (fault) => this.thread?.worker === worker && this.close(reasonOf(fault))).unref()
    port.on('message', (progress) => this.receive(progress)).unref()
    return { worker, port }
  }

  private receiveAll(): boolean {
    const received = this.thread && receiveMessageOnPort(this.thread.port)
    if (!received) return false
    this.receive(received.message)
    this.receiveAll()
    return true
  }

  private receive({ id, reply }: Progress): void {
    const listener = this.listeners.get(id)
    if (reply) {
      this.listeners.delete(id)
      listener?.onReply(reply)
    } else listener?.onProgress()
  }
}
