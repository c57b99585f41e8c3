import type { VNode } from 'preact'
import type { Gap } from '../../../../analytics/findings/schema.ts'
import { seriesText } from '../../../../model/words.ts'

/** What a review could not read. */
export function Gaps({ gaps }: { gaps: readonly Gap[] }): VNode | null {
  if (gaps.length === 0) return null
  return (
    <details open={gaps.length <= 3}>
      <summary>Not everything could be read, so there may be more faults.</summary>
      <ul class="hint">
        {gaps.map((gap) => (
          <li key={JSON.stringify(gap)}>
            {gap.series && <b>{seriesText(gap.series)}: </b>}
            {gap.text}
          </li>
        ))}
      </ul>
    </details>
  )
}
