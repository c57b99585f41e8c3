import { groupBy, sumOf } from '../../model/lists.ts'
import { countOf, formatCount, formatPercent } from '../../model/numbers.ts'
import { dependencyKey, type Series } from '../../model/series.ts'
import { stringifyDuration, toRfc3339 } from '../../model/time.ts'
import type { Count } from '../../model/time-series.ts'
import { dependencyName, edgeName } from '../../model/words.ts'
import { spanOf } from './episodes.ts'
import { LOW_QUOTA, type Mark, type Moment } from './moments.ts'
import { EVENT_KINDS, type EventKind, type TimelineEvent } from './schema.ts'
import type { Wave } from './waves.ts'

/** Past this many events of a kind, the rest are counted in one more. */
const MOST_OF_A_KIND = 20

export function eventAt(time: number, kind: EventKind, text: string, place?: Partial<Series>): TimelineEvent {
  return { time: toRfc3339(time), kind, text, service: place?.service, dependency: place?.dependency }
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
  one(moment: Moment, place: Series): string
  rest: string
}

const WORDINGS: Record<Exclude<Mark, 'lastFailure'>, Wording> = {
  failure: {
    kind: 'first_failure',
    one: ({ errorClass, error }, place) =>
      `First ${errorClass} failure, on ${edgeName(place)}${error ? `: ${error}` : ''}`,
    rest: 'had failed',
  },
  retry: {
    kind: 'retries_began',
    one: (_, { service, dependency }) => `${service} began retrying calls to ${dependencyName(dependency)}`,
    rest: 'had begun retrying',
  },
  quotaLow: {
    kind: 'quota_low',
    one: (_, place) => `The retry quota of ${edgeName(place)} fell below ${formatPercent(LOW_QUOTA)}`,
    rest: 'had a low retry quota',
  },
  quotaStop: {
    kind: 'quota_exhausted',
    one: (_, place) => `The retry quota of ${edgeName(place)} ran out, so calls failed without retries`,
    rest: 'had run out of retry quota',
  },
  giveUp: {
    kind: 'first_give_up',
    one: (_, { service, dependency }) => `${service} first gave up on a call to ${dependencyName(dependency)}`,
    rest: 'had given up on calls',
  },
}

/** One first failure for each dependency and class, and each edge's other firsts. */
export function momentEvents(moments: readonly Moment[]): TimelineEvent[] {
  return Object.entries(WORDINGS).flatMap(([mark, { kind, one, rest }]) => {
    const own = moments.filter((moment) => moment.mark === mark).sort((a, b) => a.time - b.time)
    const groups = groupBy(own, ({ track, errorClass }) =>
      errorClass ? errorClass + dependencyKey(track.series) : track.key,
    )
    const firsts = [...groups.values()].flatMap((group) => group.slice(0, 1))
    const events = firsts.map((moment) =>
      eventAt(moment.time, kind, one(moment, moment.track.series), moment.track.series),
    )
    return abridged(events, (count) => `${countOf(count, 'more caller')} ${rest}`)
  })
}

/** The slot with the most failures and retries together, since a quota can stop the retries. */
export function peakEvent(wave: Wave): TimelineEvent[] {
  const { first, end, track } = spanOf(wave)
  const total = (count: Count, slot: number): number =>
    sumOf(wave, (episode) => episode.track.sum(count, slot, slot + 1))
  let [peak, height] = [first, 0]
  for (let slot = first; slot < end; slot++) {
    const trouble = total('retries', slot) + total('errors', slot) + total('class:permanent', slot)
    if (trouble > height) [peak, height] = [slot, trouble]
  }
  if (height === 0) return []
  const attempts = total('attempts', peak)
  const failing = (total('errors', peak) + total('class:permanent', peak)) / attempts
  const { stepMs } = track.grid
  // A count: a second retry rate, of other series or another step, would seem to contradict the impact's peak.
  const text =
    `Peak: of ${countOf(attempts, 'attempt')} on the affected series in ${stringifyDuration(stepMs)}, ` +
    `${formatPercent(failing)} failed. Retries among them: ${formatCount(total('retries', peak))}`
  return [eventAt(peak * stepMs, 'peak', text)]
}
