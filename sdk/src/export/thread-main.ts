/** The program of the export thread. The build turns it into the text that `ThreadTransport` starts. */
import { type MessagePort, workerData } from 'node:worker_threads'
import { OtlpTransport } from './otlp.ts'
import type { Order, Progress } from './thread.ts'

const { port, posted } = workerData as { port: MessagePort; posted: Int32Array }
const transport = new OtlpTransport()

function post(progress: Progress): void {
  port.postMessage(progress)
  Atomics.add(posted, 0, 1)
  Atomics.notify(posted, 0)
}

port.on('message', ({ id, collector, batch }: Order) =>
  transport.send(collector, JSON.parse(batch), {
    onProgress: () => post({ id }),
    onReply: (reply) => post({ id, reply }),
  }),
)
