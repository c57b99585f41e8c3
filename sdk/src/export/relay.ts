/**
 * `worker.terminate()` allows a worker no last word. So a worker hands each attempt, as it ends, to the main thread,
 * which sends it with its own.
 */
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import {
  BroadcastChannel,
  getEnvironmentData,
  type MessagePort,
  receiveMessageOnPort,
  setEnvironmentData,
  type Worker,
} from 'node:worker_threads'
import { real } from '../real.ts'
import { newSpanId } from '../recorder/ids.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import type { ExportOptions } from './destination.ts'
import type { Wait } from './flush.ts'
import type { FoldedCall } from './summaries.ts'

const INVITATION = 'retrylens.relay.1'
/** Past this, as when the main thread is blocked, a worker sends by itself. */
const MAX_UNREAD = 100_000
/** The places in an invitation's `shared`. */
const UNREAD = 0
const CLOSED = 1

/** Node gives each new worker a copy of this. The channel is open already, so that no message can come too early. */
interface Invitation {
  channel: string
  shared: Int32Array
}

/** What a worker was told by `start`, and by its own copy of the environment. */
export interface WorkerSettings {
  given: ExportOptions
  inEnvironment: ExportOptions
}

export type Message =
  | { span: AttemptSpan; settings: WorkerSettings }
  | { folded: [call: FoldedCall, startMs: number, durationMs: number]; settings: WorkerSettings }
  | { hooked: string[]; missed: string[]; hosts: string[] }
  | { flush: Wait; id: string }

function open(name: string, onMessage: (text: string) => void): BroadcastChannel {
  const channel = real.detached(() => new BroadcastChannel(name))
  channel.onmessage = (event) => onMessage((event as MessageEvent).data)
  return channel.unref()
}

/** The main thread's end. `onMessage` may return a promise, whose end is reported to the worker. */
export function hostWorkers(onMessage: (message: Message) => Promise<void> | undefined) {
  const shared = new Int32Array(new SharedArrayBuffer(8))
  const channels = new Set<BroadcastChannel>()
  const receive = (channel: BroadcastChannel, text: string): void => {
    Atomics.sub(shared, UNREAD, 1)
    const message = JSON.parse(text)
    void onMessage(message)?.then(() => channels.has(channel) && channel.postMessage(message.id))
  }
  const read = (channel: BroadcastChannel): void => {
    // A worker that is still running could keep us here for ever.
    for (let left = Atomics.load(shared, UNREAD); left > 0; left--) {
      const received = receiveMessageOnPort(channel as unknown as MessagePort)
      if (!received) return
      receive(channel, received.message)
    }
  }
  const dismiss = (channel: BroadcastChannel): void => {
    if (!channels.delete(channel)) return
    read(channel)
    channel.close()
  }
  /** A channel for each worker, or each would get the messages of all the others. */
  const invite = (): BroadcastChannel => {
    const name = `retrylens ${newSpanId()}`
    const channel: BroadcastChannel = open(name, (text) => receive(channel, text))
    channels.add(channel)
    setEnvironmentData(INVITATION, { channel: name, shared } satisfies Invitation)
    return channel
  }
  let next = invite()
  const onWorker = (event: unknown): void => {
    const channel = next
    next = invite()
    ;(event as { worker: Worker }).worker.once('exit', () => dismiss(channel))
  }
  subscribe('worker_threads', onWorker)
  return {
    /** Takes in what has been posted so far. */
    read: (): void => channels.forEach(read),
    close(): void {
      Atomics.store(shared, CLOSED, 1)
      unsubscribe('worker_threads', onWorker)
      setEnvironmentData(INVITATION, undefined as never)
      channels.forEach(dismiss)
    },
  }
}

/** A worker's end, if the thread that made it exports. */
export function joinHost() {
  const invitation = getEnvironmentData(INVITATION) as Invitation | undefined
  if (!invitation) return undefined
  const { shared } = invitation
  const flushes = new Map<string, () => void>()
  const channel = open(invitation.channel, (id) => flushes.get(id)?.())
  /** False if the worker must look after this itself. */
  const post = (message: Message): boolean => {
    if (Atomics.load(shared, CLOSED) || Atomics.load(shared, UNREAD) >= MAX_UNREAD) return false
    Atomics.add(shared, UNREAD, 1)
    channel.postMessage(JSON.stringify(message))
    return true
  }
  const flush = (wait: Wait): Promise<void> =>
    new Promise((resolve) => {
      const id = newSpanId()
      const end = (): void => {
        real.clearTimeout(timer)
        flushes.delete(id)
        resolve()
      }
      const timer = real.setTimeout(end, wait.timeoutMs)
      flushes.set(id, end)
      if (!post({ flush: wait, id })) end()
    })
  return { post, flush, close: (): void => channel.close() }
}
