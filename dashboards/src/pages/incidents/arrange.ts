import type { EventKind, TimelineEvent } from '../../../../analytics/incidents/schema.ts'

/** An outage sets off many of these in a row, and they would bury the rest of its timeline. */
const REPETITIVE: EventKind[] = ['alert_firing', 'alert_resolved', 'notification']

export type Entry = TimelineEvent & { followers: TimelineEvent[] }

/** Makes one entry of each run of alerts, resolutions or notifications. */
export function toEntries(events: TimelineEvent[]): Entry[] {
  const entries: Entry[] = []
  for (const event of events) {
    const last = entries.at(-1)
    if (last?.kind === event.kind && REPETITIVE.includes(event.kind)) last.followers.push(event)
    else entries.push({ ...event, followers: [] })
  }
  return entries
}
