import type { VNode } from 'preact'
import type { ExampleSequence, Impact } from '../../../../analytics/incidents/schema.ts'
import { countOf } from '../../../../model/numbers.ts'
import { seriesText } from '../../../../model/words.ts'
import { Outcome } from '../../components/outcome.tsx'
import { Empty, Panel } from '../../components/panel.tsx'
import { Time } from '../../components/time.tsx'
import { sequenceLink } from '../../state/links.ts'
import type { Range } from '../../state/range.ts'
import { link } from '../../state/url.ts'
import type { Filter } from '../../state/view.ts'

interface ExamplesProps {
  sequences: ExampleSequence[]
  impact: Impact
  /** The range and filter that hold every call of the impact. */
  scope: Range & Filter
}

function whyNone({ failed, unfinished, recovered }: Impact): string {
  if (failed === null) return 'Not yet known.'
  return failed > 0 || unfinished || recovered
    ? 'No example was found among the calls that are kept one by one.'
    : 'No call failed, or was saved by a retry.'
}

export function Examples({ sequences, impact, scope }: ExamplesProps): VNode {
  return (
    <Panel title="Example sequences">
      {sequences.length === 0 && <Empty>{whyNone(impact)}</Empty>}
      <ul class="items">
        {sequences.map((example) => (
          <li key={example.id} class="item">
            <div class="item-text">
              <a href={sequenceLink(example.correlationId, example.id)}>
                <code>{example.correlationId}</code>
              </a>
              <p class="hint clamp">
                <Time at={example.startTime} clock /> · {seriesText(example)} ·{' '}
                {countOf(example.attemptCount, 'attempt')}
                {example.error && ` · ${example.error}`}
              </p>
            </div>
            <Outcome {...example} />
          </li>
        ))}
      </ul>
      <p class="row examples-more">
        <a href={link('/sequences', { ...scope, outcome: 'gave_up' })}>All failed calls</a>
        {Boolean(impact.unfinished) && (
          <a href={link('/sequences', { ...scope, outcome: 'failure' })}>Failures with no known ending</a>
        )}
        <a href={link('/sequences', { ...scope, outcome: 'success' })}>All recovered calls</a>
      </p>
    </Panel>
  )
}
