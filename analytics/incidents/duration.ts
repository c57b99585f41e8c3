import type { IncidentSummary } from './schema.ts'

/** From the onset to the last failure, however much later the alerts came and went. Null while that is not known. */
export function durationOf({ startsAt, endsAt, lastFailureAt, recovered }: IncidentSummary): number | null {
  const end = recovered || endsAt ? (lastFailureAt ?? endsAt) : null
  return end === null ? null : Date.parse(end) - Date.parse(startsAt)
}
