import { isSome } from '../../model/lists.ts'
import { type Range, rangeView } from '../../model/range.ts'
import type { SeriesFilter } from '../../model/series.ts'
import { ceilTo, floorTo, MINUTE_MS } from '../../model/time.ts'
import type { TimeSeries } from '../../model/time-series.ts'
import type { Store } from '../../store/index.ts'
import { finestTotalStep } from '../../store/read/steps.ts'
import type { Config } from '../config.ts'
import { readDeploys } from './deploys.ts'
import { type Description, describeOutage } from './describe.ts'
import { detect } from './detect.ts'
import { overlaps } from './disturbances.ts'
import { inTimeOrder, ongoingEvent } from './events.ts'
import { readExamples } from './examples.ts'
import { explainOutage } from './explain.ts'
import { readTotalCounts, stepFor } from './figures.ts'
import { readLinksAmong } from './links.ts'
import { groupOutages, outageRange, sizeOf } from './outages.ts'
import type { ExampleSequence, Timeline } from './schema.ts'
import { chartOf, MAX_CHART_STEPS, readImpact, TOTAL_COLUMNS } from './totals.ts'

const MAX_OUTAGES = 10

/** What changed in any stretch of time. Its impact covers every series that the filter lets through. */
export async function analyseRange(
  store: Store,
  asked: Range,
  filter: SeriesFilter,
  config: Config,
): Promise<Timeline> {
  const stepMs = stepFor(asked, await finestTotalStep(store, asked, filter), MAX_CHART_STEPS)
  const range = { from: floorTo(asked.from, stepMs), to: ceilTo(asked.to, stepMs) }
  const [detection, total] = await Promise.all([
    detect(store, { range, filter, now: Date.now() }),
    readTotalCounts(store, { filter, range, stepMs, columns: TOTAL_COLUMNS }),
  ])
  const links = await readLinksAmong(store, detection.disturbances, config.dependencies)
  // An outage's first or last failure may lie just outside the minutes in which it showed.
  const near = { from: range.from - MINUTE_MS, to: range.to + MINUTE_MS }
  const outages = groupOutages(detection.disturbances, links)
    .filter((outage) => overlaps(outageRange(outage), near))
    .sort((a, b) => sizeOf(b) - sizeOf(a))

  const described: Description[] = []
  for (const outage of outages.slice(0, MAX_OUTAGES)) {
    const one = await describeOutage(store, outage, { filter, links })
    if (one && one.onset < range.to && one.lastFailure >= range.from) described.push(one)
  }
  const [deploys, { sequences, ...largest }] = await Promise.all([
    readDeploys(store, described),
    isSome(described)
      ? explainOutage(store, described[0], { range, filter, detection })
      : ordinaryExamples(store, filter, total).then((found) => ({ origin: null, chain: [], sequences: found })),
  ])
  const events = [...deploys, ...described.flatMap((one) => one.events)].filter(
    ({ time }) => Date.parse(time) >= range.from && Date.parse(time) < range.to,
  )
  const ongoing = described.filter(({ onset }) => onset < range.from).map((one) => ongoingEvent(range.from, one))
  return {
    ...rangeView(range),
    impact: { ...(await readImpact(store, { filter }, total, range)), ...largest },
    events: inTimeOrder([...ongoing, ...events]),
    sequences,
    chart: chartOf(total),
    truncated: detection.truncated || outages.length > MAX_OUTAGES,
  }
}

/** With no outage to draw on: calls from the step in which most failed or, if none did, most were retried. */
async function ordinaryExamples(store: Store, filter: SeriesFilter, total: TimeSeries): Promise<ExampleSequence[]> {
  const { first, end, stepMs } = total.grid
  const count = total.sum('failed') > 0 ? 'failed' : 'recovered'
  if (total.sum(count) === 0) return []
  let worst = first
  for (let slot = first; slot < end; slot++) {
    if (total.sum(count, slot, slot + 1) > total.sum(count, worst, worst + 1)) worst = slot
  }
  const range = { from: worst * stepMs, to: (worst + 1) * stepMs }
  if (stepMs <= MINUTE_MS) return readExamples(store, { filter }, [range])
  const query = { filter, range, stepMs: stepFor(range, MINUTE_MS, MAX_CHART_STEPS), columns: TOTAL_COLUMNS }
  return ordinaryExamples(store, filter, await readTotalCounts(store, query))
}
