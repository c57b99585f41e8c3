import type { Value } from './otlp/span.ts'

/** One resource of a request: the process that made some of its spans. */
export interface Sender {
  environment: string
  service: string
  resource: Map<string, Value>
  /** Of its attempts, rejected ones included, in epoch ms; 0 when it sent none. */
  lastStart: number
  lastEnd: number
}
