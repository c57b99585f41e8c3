import type { Attributes } from '@opentelemetry/api'
import type { AttemptSpan } from '../recorder/types.ts'

export interface Batch {
  resource: Attributes
  spans: AttemptSpan[]
}

export interface Collector {
  url: string
  token: string | undefined
}

export const isLoopback = (url: string): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname)

/** `status` is absent when no answer came. */
export interface Reply {
  status?: number | undefined
  retryAfterMs?: number | undefined
  /** The collector's explanation, also of a partial success, or the network's error. */
  message?: string | undefined
}

export interface Listener {
  /** The request has begun, is connected, or has left whole. Before the first call, any delay is our own. */
  onProgress(): void
  /** Called once, and never from within `send`. */
  onReply(reply: Reply): void
}

/** Makes requests to a collector, several at once if asked. Nothing in it throws or keeps the process alive. */
export interface Transport {
  /** Whether `block` works. */
  readonly canBlock: boolean
  /** Called whenever it has to do without its thread, and so cannot block after all. */
  onFallback?: (() => void) | undefined
  /** Starts loading what sending needs. */
  prepare(): void
  send(collector: Collector, batch: Batch, listener: Listener): void
  /** Blocks the thread for at most `ms`, until a listener has been called. False if none ever will be. */
  block(ms: number): boolean
  /** Fails the requests under way and frees everything. A later `send` starts afresh. */
  close(): void
}
