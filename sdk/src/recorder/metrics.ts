import type { Attributes, MeterProvider } from '@opentelemetry/api'
import { ATTR, type Outcome, type StopReason } from '../attributes.ts'
import { perProvider, registry, SCOPE_NAME } from './otel.ts'
import type { Attempt } from './types.ts'

const BACKOFF_BOUNDARIES_S = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60]

const instrumentsOf = perProvider((provider: MeterProvider) => {
  const meter = provider.getMeter(SCOPE_NAME)
  return {
    attempts: meter.createCounter('retry.attempts', { unit: '{attempt}', description: 'Attempts, by outcome' }),
    recovered: meter.createCounter('retry.recovered', { unit: '{call}', description: 'Successes after a retry' }),
    failed: meter.createCounter('retry.failed', { unit: '{call}', description: 'Calls that failed for good' }),
    backoff: meter.createHistogram('retry.backoff', {
      unit: 's',
      description: 'The measured wait before each retry',
      advice: { explicitBucketBoundaries: BACKOFF_BOUNDARIES_S },
    }),
    quota: meter.createGauge(ATTR.quotaAvailable, { unit: '{token}', description: 'What is left of the retry quota' }),
  }
})

/** Counts the attempt with the application's meter provider, if it has one. */
export function measure(attempt: Attempt, outcome: Outcome, stopReason: StopReason | undefined): void {
  const instruments = instrumentsOf(registry()?.metrics)
  if (!instruments) return
  const { call, failure } = attempt
  const dependency: Attributes = { [ATTR.dependency]: call.dependency ?? '' }
  const series: Attributes = { ...dependency, 'retry.operation': call.operation }
  const detailed = failure ? { ...series, [ATTR.errorClass]: failure.errorClass } : series
  instruments.attempts.add(1, { ...detailed, [ATTR.outcome]: outcome })
  if (stopReason) instruments.failed.add(1, { ...detailed, [ATTR.stopReason]: stopReason })
  if (call.quotaAvailable !== undefined) instruments.quota.record(call.quotaAvailable, dependency)
  if (attempt.number === 1) return
  if (attempt.backoffMs !== undefined) instruments.backoff.record(attempt.backoffMs / 1000, series)
  if (outcome === 'success') instruments.recovered.add(1, series)
}
