import type { VNode } from 'preact'
import type { ExampleSequence } from '../../../../analytics/incidents/schema.ts'
import { countOf } from '../../../../model/numbers.ts'
import { seriesText } from '../../../../model/words.ts'
import { Outcome } from '../../components/outcome.tsx'
import { Empty, Panel } from '../../components/panel.tsx'
import { Time } from '../../components/time.tsx'
import { sequenceLink } from '../../state/links.ts'

export function Examples({ sequences }: { sequences: ExampleSequence[] }): VNode {
  return (
    <Panel title="Example sequences">
      {sequences.length === 0 && <Empty>No call was retried or failed.</Empty>}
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
    </Panel>
  )
}
