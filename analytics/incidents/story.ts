import { CallGraph, type Link } from '../../model/call-graph.ts'
import { groupBy, sumOf } from '../../model/lists.ts'
import { countOf } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { dependencyKey } from '../../model/series.ts'
import { MINUTE_MS, toRfc3339 } from '../../model/time.ts'
import { dependencyName } from '../../model/words.ts'
import type { Database } from '../../store/database.ts'
import { commonErrors, leadingError } from '../../store/read/errors.ts'
import { readDeploys } from './deploys.ts'
import { type Episode, hasRecovered, spanOf } from './episodes.ts'
import { abridged, eventAt, inTimeOrder, momentEvents, peakEvent } from './events.ts'
import { readExamples } from './examples.ts'
import { type Moment, momentsOf, sharpen } from './moments.ts'
import { chainOf, findOrigin } from './origin.ts'
import type { Edge, ExampleSequence, Origin, TimelineEvent } from './schema.ts'
import type { Wave } from './waves.ts'

/** How long before the onset a change of version is worth a mention. */
export const BEFORE_MS = 30 * MINUTE_MS
/** Attempts are read for this long from an onset, however long the outage. */
export const SAMPLE_MS = 3 * MINUTE_MS

export interface Story {
  onset: number
  /** Of the largest wave; null unless every edge was seen to recover. */
  recoveredAt: number | null
  origin: Origin | null
  chain: Edge[]
  events: TimelineEvent[]
  sequences: ExampleSequence[]
}

export interface StoryOptions {
  links: readonly Link[]
  /** Whether an episode's end counts as its recovery. */
  recovered?(episode: Episode): boolean
  /** The one operation that the tracks were read for, if any. */
  operation?: string | undefined
}

/** What happened in these waves. The origin, the chain and the examples are those of the first. */
export async function tellStory(
  db: Database,
  waves: readonly [Wave, ...Wave[]],
  options: StoryOptions,
): Promise<Story> {
  const [main] = waves
  const { stepMs } = main[0].track.grid
  const moments = waves.map((wave) => wave.flatMap(momentsOf))
  await sharpen(db, moments.flat(), stepMs, options.operation)

  const [mainMoments = []] = moments
  const failures = groupBy(
    mainMoments.filter(({ mark }) => mark === 'failure'),
    ({ track }) => track.key,
  )
  const onsetOf = (episode: Episode): number =>
    Math.min(...(failures.get(episode.track.key)?.map(({ time }) => time) ?? [episode.first * stepMs]))
  const onset = Math.min(...main.map(onsetOf))
  const places = main.map(({ track }) => track.series)
  const graph = new CallGraph(options.links, places)
  const source = findOrigin(main, graph, onsetOf)

  const sampleFrom = (from: number): Range => ({
    from,
    to: Math.min(from + SAMPLE_MS, spanOf(main).end * stepMs + MINUTE_MS),
  })
  const giveUps = mainMoments.filter(({ mark }) => mark === 'giveUp' || mark === 'quotaStop').slice(0, 3)
  const deployRanges = waves.slice(0, 3).map((wave) => {
    const { first, end } = spanOf(wave)
    return { from: first * stepMs - BEFORE_MS, to: Math.min(end * stepMs + MINUTE_MS, first * stepMs + BEFORE_MS) }
  })
  const [origin, sequences, deploys] = await Promise.all([
    describeOrigin(db, source, main, sampleFrom(Math.min(...source.map(onsetOf))), options.operation),
    readExamples(db, places, [onset, ...giveUps.map(({ time }) => time)].map(sampleFrom), options.operation),
    readDeploys(
      db,
      waves
        .slice(0, 3)
        .flat()
        .map(({ track }) => track.series),
      deployRanges,
    ),
  ])

  const recoveries = waves.map((wave, at) =>
    wave.every(options.recovered ?? hasRecovered) ? lastOf(moments[at] ?? []) : null,
  )
  const events = waves.flatMap((wave, at) => {
    const firsts = momentEvents(moments[at] ?? [])
    const [start] = inTimeOrder(firsts)
    const recovery = recoveries[at] ?? null
    return [
      ...firsts,
      // A slot starts before the failures in it.
      ...peakEvent(wave).map((peak) => (start && start.time > peak.time ? { ...peak, time: start.time } : peak)),
      ...(recovery === null
        ? []
        : [eventAt(recovery, 'recovery', 'Recovered: from here on, attempts succeeded as usual')]),
    ]
  })
  return {
    onset,
    recoveredAt: recoveries[0] ?? null,
    origin,
    chain: chainOf(main, graph),
    events: inTimeOrder([
      ...abridged(deploys, (count) => `there had been ${countOf(count, 'more change')} of version`),
      ...events,
    ]),
    sequences,
  }
}

function lastOf(moments: readonly Moment[]): number {
  return moments.reduce((latest, { time }) => Math.max(latest, time), 0)
}

async function describeOrigin(
  db: Database,
  source: readonly Episode[],
  wave: Wave,
  sample: Range,
  operation: string | undefined,
): Promise<Origin | null> {
  const place = source[0]?.track.series
  if (!place) return null
  const total = (count: 'errors' | 'class:permanent'): number =>
    sumOf(source, ({ track, first, end }) => track.sum(count, first, end))
  const failing = source.map(({ track }) => ({ ...track.series, operation: operation ?? null }))
  const errors = [...(await commonErrors(db, failing, sample)).values()].flat()
  const others = new Set(wave.map(({ track }) => dependencyKey(track.series))).size - 1
  const name = dependencyName(place.dependency)
  const callers = source.length === 1 ? `from ${place.service}` : `from ${countOf(source.length, 'service')}`
  return {
    environment: place.environment,
    dependency: place.dependency,
    firstFailureAt: toRfc3339(sample.from),
    // Permanent errors lead only where little else went wrong: there may be many usual ones.
    leadingError: leadingError(errors, total('class:permanent') > 5 * total('errors')),
    reason:
      others === 0
        ? `Only calls to ${name} failed, ${callers}.`
        : `Of the ${others + 1} dependencies that failed, ${name} was the first with no failing dependency beneath it.`,
  }
}
