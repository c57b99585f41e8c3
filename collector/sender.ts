import type { Value } from './otlp/span.ts'

/** One resource of a request: the process that made some of its spans. */
export interface Sender {
  environment: string
  service: string
  resource: Map<string, Value>
  /** Of its attempts, rejected ones included, in epoch ms; `lastStart` is 0 when it sent none. */
  lastStart: number
  firstEnd: number
  lastEnd: number
}
