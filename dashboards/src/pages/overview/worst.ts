import type { Alert } from '../../../../alerting/schema.ts'
import { type Series, seriesKey } from '../../../../model/series.ts'

export type AlertFinder = (series: Series) => Alert | undefined

/** Finds the most severe of `alerts` on a series. */
export function alertFinder(alerts: Alert[]): AlertFinder {
  const criticalLast = alerts.toSorted((a, b) => Number(a.severity === 'critical') - Number(b.severity === 'critical'))
  const bySeries = new Map(criticalLast.map((alert) => [seriesKey(alert), alert]))
  return (row) => {
    const [own, shared] = [bySeries.get(seriesKey(row)), bySeries.get(seriesKey({ ...row, operation: null }))]
    return own?.severity === 'critical' ? own : (shared ?? own)
  }
}
