import type { Range } from '../../model/range.ts'
import { filterOf, type Series, seriesKey } from '../../model/series.ts'
import type { Store } from '../../store/index.ts'
import type { Config } from '../config.ts'
import { review } from '../findings/review.ts'
import { type IncidentFinding, incidentFindingSchema } from './schema.ts'

const MAX_FINDINGS = 10
/** An open incident is reviewed again and again, during the very storm that makes a review costly. */
const CALLS_PER_SERIES = 10_000

/** The worst faults that showed on these edges. One whose numbers come from a sample says so. */
export async function readFindings(
  store: Store,
  range: Range,
  edges: readonly Series[],
  { dependencies, findings: { mute } }: Config,
  callLimit = CALLS_PER_SERIES,
): Promise<IncidentFinding[]> {
  const { findings, reviewed } = await review(
    store,
    { ...range, series: edges.map(filterOf), dependencies, callLimit },
    mute,
  )
  return findings.slice(0, MAX_FINDINGS).map((finding) => {
    const sample = reviewed.gaps.find(
      ({ reason, series }) => reason === 'sampled' && series && seriesKey(series) === seriesKey(finding),
    )
    return incidentFindingSchema.parse({
      ...finding,
      summary: sample ? `${finding.summary} ${sample.text}` : finding.summary,
    })
  })
}
