import { link } from './url.ts'

/** `id` is a correlation, trace or sequence ID. `call` opens one of the calls that it finds, on whichever page. */
export function sequenceLink(id: string, call?: string): string {
  return link('/sequences', { id, open: call })
}

/** An incident's page shows its own stretch of time, whatever was picked before. */
export function incidentLink(id: string): string {
  return link(`/incidents/${encodeURIComponent(id)}`, { from: undefined, to: undefined })
}
