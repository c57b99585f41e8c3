import { Counter, Gauge, Histogram, type Registry } from 'prom-client'

export interface AlertingMetrics {
  evaluations: Counter<'result'>
  evaluationSeconds: Histogram
  lastSuccess: Gauge
  firing: Gauge<'severity'>
  notifications: Counter<'channel' | 'result'>
  failedAttempts: Counter<'channel'>
  pending: Gauge<'channel'>
}

export function alertingMetrics(registry: Registry): AlertingMetrics {
  const named = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
    name: `retrylens_${name}`,
    help,
    registers: [registry],
  })
  const metrics: AlertingMetrics = {
    evaluations: new Counter({
      ...named('evaluations_total', 'Evaluations of the alert rules.'),
      labelNames: ['result'],
    }),
    evaluationSeconds: new Histogram({
      ...named('evaluation_duration_seconds', 'Time to read the figures, evaluate every rule and store the result.'),
      buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
    }),
    lastSuccess: new Gauge(
      named('evaluation_last_success_timestamp_seconds', 'When an evaluation last succeeded here.'),
    ),
    firing: new Gauge({ ...named('alerts_firing', 'Alerts that are firing.'), labelNames: ['severity'] }),
    notifications: new Counter({
      ...named('notifications_total', 'Notifications that were delivered, failed for good or were withdrawn.'),
      labelNames: ['channel', 'result'],
    }),
    failedAttempts: new Counter({
      ...named('notification_failed_attempts_total', 'Requests to a channel that failed.'),
      labelNames: ['channel'],
    }),
    pending: new Gauge({ ...named('notifications_pending', 'Notifications in the outbox.'), labelNames: ['channel'] }),
  }
  for (const result of ['ok', 'failed']) metrics.evaluations.inc({ result }, 0)
  return metrics
}
