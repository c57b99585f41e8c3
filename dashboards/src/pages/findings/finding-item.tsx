import type { VNode } from 'preact'
import type { Evidence, Finding } from '../../../../analytics/findings/schema.ts'
import {
  type Formatter,
  formatCount,
  formatDuration,
  formatMultiple,
  formatPercent,
} from '../../../../model/numbers.ts'
import { seriesKey } from '../../../../model/series.ts'
import { Advice } from '../../components/advice.tsx'
import { Badge, SeverityBadge } from '../../components/badge.tsx'
import { EdgeName, SeriesLink } from '../../components/series-name.tsx'
import { Facts } from '../../components/stats.tsx'
import { sequenceLink } from '../../state/links.ts'

const UNITS: Record<Evidence['unit'], Formatter> = {
  count: formatCount,
  ratio: formatPercent,
  ms: formatDuration,
  times: formatMultiple,
}

export function FindingItem({ finding }: { finding: Finding & { reason?: string } }): VNode {
  const evidence = finding.evidence.map(({ label, value, unit }) => [label, <b key={label}>{UNITS[unit](value)}</b>])
  return (
    <li class="stack tight finding">
      <div class="item">
        <SeverityBadge severity={finding.severity} />
        <h3 class="item-text">
          {finding.title}{' '}
          <span class="hint">
            {[finding.kind, finding.library, finding.inferred && 'inferred'].filter(Boolean).join(' · ')}
          </span>
        </h3>
        <SeriesLink of={finding} />
      </div>
      <p>{finding.summary}</p>
      {finding.reason && <p class="hint">Muted because: {finding.reason}</p>}
      <Facts facts={Object.fromEntries(evidence)} />
      {finding.chain && (
        <ol class="chain narrow">
          {finding.chain.map((layer, depth) => (
            <li
              key={seriesKey(layer) + layer.library}
              class={layer.keep ? 'good' : 'neutral'}
              style={{ marginLeft: `${depth * 16}px` }}
            >
              <span>
                <EdgeName of={layer} />{' '}
                <span class="hint">{[layer.operation, layer.library].filter(Boolean).join(' · ')}</span>{' '}
                {layer.keep && <Badge tone="good">Keep this layer</Badge>}
              </span>
              <b class="nowrap">{formatMultiple(layer.attempts)}</b>
            </li>
          ))}
        </ol>
      )}
      <Advice text={finding.advice} />
      {finding.examples.length > 0 && (
        <div class="row hint">
          Examples:
          {finding.examples.map((id) => (
            <a key={id} href={sequenceLink(id)}>
              <code>{id}</code>
            </a>
          ))}
        </div>
      )}
    </li>
  )
}
