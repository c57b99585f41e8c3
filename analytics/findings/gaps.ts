import { countOf, formatCount } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { toRfc3339 } from '../../model/time.ts'
import { utc } from '../../model/words.ts'
import type { Calls, SeriesCounts } from '../../store/read/calls.ts'
import { seriesOf } from './check.ts'
import type { Gap } from './schema.ts'

/** What the reader could not give a review, in words. */
export function gapsIn({ series, keptFrom, isCurrent }: Calls, range: Range): Gap[] {
  const gaps: Gap[] = []
  if (!isCurrent) gaps.push({ reason: 'unstored', text: 'The newest spans could not be stored. See the status page.' })
  if (range.from < keptFrom) {
    gaps.push({ reason: 'expired', text: `Attempts from before ${utc(toRfc3339(keptFrom))} have expired.` })
  }
  return [...gaps, ...series.flatMap(gapsInSeries)]
}

function gapsInSeries(counts: SeriesCounts): Gap[] {
  const { oneIn, callsWithFailure, foldedRetries } = counts
  const series = seriesOf(counts)
  const gaps: Gap[] = []
  if (oneIn > 1) {
    const text = `One in ${formatCount(oneIn)} of its ${formatCount(callsWithFailure)} calls with a failure was read.`
    gaps.push({ reason: 'sampled', series, text })
  }
  if (foldedRetries > 0) {
    const text = `${countOf(foldedRetries, 'attempt')} of retried calls arrived only as counts, so their waits and errors could not be checked.`
    gaps.push({ reason: 'folded', series, text })
  }
  return gaps
}
