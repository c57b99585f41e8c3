import type { Alert } from '../../../../alerting/schema.ts'
import type { RatesRow } from '../../../../analytics/rates/schema.ts'
import { trouble } from '../../../../model/figures.ts'
import type { Named } from '../../../../model/words.ts'
import { seriesKey } from '../../components/series-name.tsx'

export type AlertFinder = (series: Named) => Alert | undefined

/** Finds the most severe of `alerts` on a series. */
export function alertFinder(alerts: Alert[]): AlertFinder {
  const criticalLast = alerts.toSorted((a, b) => Number(a.severity === 'critical') - Number(b.severity === 'critical'))
  const byPlace = new Map(criticalLast.map((alert) => [seriesKey(alert), alert]))
  return (row) => {
    const [own, shared] = [byPlace.get(seriesKey(row)), byPlace.get(seriesKey({ ...row, operation: null }))]
    return own?.severity === 'critical' ? own : (shared ?? own)
  }
}

/** Series with a firing alert lead. */
export function badness(row: RatesRow, alert: Alert | undefined): number {
  const rank = alert ? { critical: 4, warning: 2 }[alert.severity] : 0
  return rank + trouble(row)
}
