import type { Alert } from '../../../../api/alerts/schema.ts'
import type { RatesRow } from '../../../../api/rates/schema.ts'
import type { Named } from '../../../../api/shared/words.ts'
import { seriesKey } from '../../components/series-name.tsx'

/** Counted as healthy attempts, so that one failure in one attempt does not top the table. */
const BENEFIT_OF_DOUBT = 20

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

/**
 * Firing alerts lead; then the share of attempts that failed or were retries. Errors count as well as retries because
 * an empty quota stops the retries of the series that are worst off.
 */
export function badness(row: RatesRow, alert: Alert | undefined): number {
  const rank = alert ? { critical: 4, warning: 2 }[alert.severity] : 0
  return rank + (row.errors + row.retries) / (row.attempts + BENEFIT_OF_DOUBT)
}
