import { Counter, Gauge, Histogram, type Registry } from 'prom-client'

export interface CollectorMetrics {
  accepted: Counter
  rejected: Counter
  ignored: Counter
  requests: Counter<'status'>
  commitSeconds: Histogram
}

export function collectorMetrics(registry: Registry, waitingAttempts: () => number): CollectorMetrics {
  const registers = [registry]
  const spans = (fate: string, help: string): Counter =>
    new Counter({ name: `retrylens_spans_${fate}_total`, help, registers })
  new Gauge({
    name: 'retrylens_spans_waiting',
    help: 'Spans in memory that wait for their commit.',
    registers,
    collect() {
      this.set(waitingAttempts())
    },
  })
  return {
    accepted: spans('accepted', 'Attempt spans stored and acknowledged, resends included.'),
    rejected: spans('rejected', 'Spans refused as invalid or outside the retention period.'),
    ignored: spans('ignored', 'Spans that are not attempts: accepted and dropped.'),
    requests: new Counter({
      name: 'retrylens_ingest_requests_total',
      help: 'OTLP requests by the status answered.',
      labelNames: ['status'],
      registers,
    }),
    commitSeconds: new Histogram({
      name: 'retrylens_commit_duration_seconds',
      help: 'Time to put one group of requests on disk.',
      buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
      registers,
    }),
  }
}
