import { LOW_QUOTA } from '../../model/figures.ts'
import { groupBy, sumOf } from '../../model/lists.ts'
import { countOf, formatCount, formatPercent } from '../../model/numbers.ts'
import { dependencyKey, edgeKey, type Series } from '../../model/series.ts'
import { stringifyDuration, toRfc3339 } from '../../model/time.ts'
import type { Count } from '../../model/time-series.ts'
import { dependencyName, edgeName, utc } from '../../model/words.ts'
import { boundsOf } from './disturbances.ts'
import type { Milestone, MilestoneKind } from './milestones.ts'
import type { Outage } from './outages.ts'
import { EVENT_KINDS, type EventKind, type TimelineEvent } from './schema.ts'

/** Past this many events of a kind, the rest are counted in one more. */
export const MOST_OF_A_KIND = 20

export function eventAt(time: number, kind: EventKind, text: string, series?: Partial<Series>): TimelineEvent {
  return { time: toRfc3339(time), kind, text, service: series?.service, dependency: series?.dependency }
}

export function inTimeOrder(events: readonly TimelineEvent[]): TimelineEvent[] {
  const rank = ({ kind }: TimelineEvent): number => EVENT_KINDS.indexOf(kind)
  return events.toSorted((a, b) => Date.parse(a.time) - Date.parse(b.time) || rank(a) - rank(b))
}

/** `rest` words the events that are left out. */
export function abridged(events: readonly TimelineEvent[], rest: (count: number) => string): TimelineEvent[] {
  const sorted = inTimeOrder(events)
  const last = sorted.at(-1)
  if (!last || sorted.length <= MOST_OF_A_KIND + 1) return sorted
  const summary = { time: last.time, kind: last.kind, text: `By now, ${rest(sorted.length - MOST_OF_A_KIND)}` }
  return [...sorted.slice(0, MOST_OF_A_KIND), summary]
}

interface Wording {
  kind: EventKind
  one(milestone: Milestone): string
  rest: string
}

const WORDINGS: Record<Exclude<MilestoneKind, 'lastFailure'>, Wording> = {
  failure: {
    kind: 'first_failure',
    one: ({ errorClass, error, edge, isFirst }) =>
      `${isFirst ? `First ${errorClass} failure` : `More ${errorClass} failures than usual`}, on ${edgeName(edge)}${error ? `: ${error}` : ''}`,
    rest: 'had failed',
  },
  retry: {
    kind: 'retries_began',
    one: ({ edge, isFirst }) =>
      `${edge.service} began retrying calls to ${dependencyName(edge.dependency)}${isFirst ? '' : ' more than usual'}`,
    rest: 'had begun retrying',
  },
  quotaLow: {
    kind: 'quota_low',
    one: ({ edge }) => `The retry quota of ${edgeName(edge)} fell below ${formatPercent(LOW_QUOTA)}`,
    rest: 'had a low retry quota',
  },
  quotaStop: {
    kind: 'quota_exhausted',
    one: ({ edge }) => `The retry quota of ${edgeName(edge)} ran out, so calls failed without retries`,
    rest: 'had run out of retry quota',
  },
  giveUp: {
    kind: 'first_give_up',
    one: ({ edge, isFirst }) =>
      `${edge.service} ${isFirst ? 'first gave up on a call' : 'began giving up on more calls than usual'} to ${dependencyName(edge.dependency)}`,
    rest: 'had given up on calls',
  },
}

/** One first failure for each dependency and class, and each edge's other milestones. */
export function milestoneEvents(milestones: readonly Milestone[]): TimelineEvent[] {
  return Object.entries(WORDINGS).flatMap(([name, { kind, one, rest }]) => {
    const own = milestones.filter((milestone) => milestone.kind === name).sort((a, b) => a.time - b.time)
    const groups = groupBy(own, ({ edge, errorClass }) =>
      errorClass ? errorClass + dependencyKey(edge) : edgeKey(edge),
    )
    const earliest = [...groups.values()].flatMap((group) => group.slice(0, 1))
    const events = earliest.map((milestone) => eventAt(milestone.time, kind, one(milestone), milestone.edge))
    return abridged(events, (count) => `${countOf(count, 'more caller')} ${rest}`)
  })
}

/** The step with the most failures and retries together, since a quota can stop the retries. */
export function peakEvents(outage: Outage, onset: number, dependency: string): TimelineEvent[] {
  const { first, end } = boundsOf(outage)
  const total = (count: Count, slot: number): number => sumOf(outage, ({ counts }) => counts.sum(count, slot, slot + 1))
  let [peak, height] = [first, 0]
  for (let slot = first; slot < end; slot++) {
    const trouble = total('retries', slot) + total('errors', slot) + total('class:permanent', slot)
    if (trouble > height) [peak, height] = [slot, trouble]
  }
  if (height === 0) return []
  const attempts = total('attempts', peak)
  const failing = (total('errors', peak) + total('class:permanent', peak)) / attempts
  const { stepMs } = outage[0].counts.grid
  // A count: a second retry rate, of other series or another step, would seem to contradict the impact's peak.
  const text =
    `Peak: of ${countOf(attempts, 'attempt')} on the affected series in ${stringifyDuration(stepMs)}, ` +
    `${formatPercent(failing)} failed. Retries among them: ${formatCount(total('retries', peak))}`
  // A step starts before the failures in it.
  return [eventAt(Math.max(peak * stepMs, onset), 'peak', text, { dependency })]
}

/** Stands at the start of a range for an outage that began before it. */
export function ongoingEvent(
  from: number,
  { source, onset, beganEarlier }: { source: Outage; onset: number; beganEarlier: boolean },
): TimelineEvent {
  const { dependency } = source[0].counts.series
  const since = `since ${beganEarlier ? 'before ' : ''}${utc(toRfc3339(onset))}`
  return eventAt(from, 'ongoing', `An outage of ${dependencyName(dependency)} was already going on, ${since}`, {
    dependency,
  })
}
