import { context, ROOT_CONTEXT } from '@opentelemetry/api'
import { real } from '../real.ts'
import { registry, SUPPRESS_TRACING } from '../recorder/otel.ts'
import { OtlpTransport } from './otlp.ts'
import { ThreadTransport } from './thread.ts'
import type { Batch, Collector, Listener, Transport } from './transport.ts'

/** The build puts the text of thread-main.ts here. */
declare const THREAD_PROGRAM: string | undefined

/** On the application's own thread, its OpenTelemetry must be told to leave our requests alone. */
class SameThreadTransport extends OtlpTransport {
  override send(collector: Collector, batch: Batch, listener: Listener): void {
    const send = (): void => super.send(collector, batch, listener)
    real.detached(() =>
      registry()?.context ? context.with(ROOT_CONTEXT.setValue(SUPPRESS_TRACING, true), send) : send(),
    )
  }
}

/** A thread of its own, unless Node's permission model forbids one or the SDK runs from its source. */
export function chooseTransport(): Transport {
  const program = typeof THREAD_PROGRAM === 'string' ? THREAD_PROGRAM : undefined
  const mayStartThreads = process.permission?.has('worker') ?? true
  const sameThread = new SameThreadTransport()
  return program && mayStartThreads ? new ThreadTransport(program, sameThread) : sameThread
}
