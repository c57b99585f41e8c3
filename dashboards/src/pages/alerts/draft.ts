import type { DraftRule, RuleView } from '../../../../alerting/schema.ts'
import type { Signal } from '../../../../alerting/signals/index.ts'
import type { Params } from '../../state/query-string.ts'

/** A draft rule lives in the URL, so that a backtest can be shared. */
export function draftParams({ builtIn, description, channels, namesChannels, ...rest }: RuleView): Params {
  return { ...rest, channels: namesChannels ? channels.join(',') : undefined }
}

/** Takes `20%` for 0.2. What is no number stays text, for the service to refuse by name. */
function numberFrom(text: string | undefined): number | undefined {
  if (text === undefined) return undefined
  const value = Number(text.replace(/\s*%$/, 'e-2'))
  return Number.isFinite(value) ? value : (text as never)
}

export function draftFrom(params: Record<string, string | undefined>): DraftRule {
  const { name, window, hold, noDataAfter, environment, service, dependency, operation } = params
  return {
    ...{ name, window, hold, noDataAfter, environment, service, dependency, operation },
    for: params.for,
    signal: (params.signal ?? 'retry_rate') as Signal,
    severity: params.severity as DraftRule['severity'],
    threshold: numberFrom(params.threshold),
    minAttempts: numberFrom(params.minAttempts),
    perOperation: params.perOperation === 'true' || undefined,
    ignoreNoise: params.ignoreNoise === undefined ? undefined : params.ignoreNoise === 'true',
    channels: params.channels?.split(',').filter(Boolean),
  }
}
