import type { VNode } from 'preact'
import type { Sequence } from '../../../../analytics/sequences/schema.ts'
import { callKey } from '../../../../analytics/sequences/waterfall.ts'
import { formatCount, formatDuration } from '../../../../model/numbers.ts'
import { errorText, seriesText } from '../../../../model/words.ts'
import { Inferred, Outcome } from '../../components/outcome.tsx'
import { type Column, Table } from '../../components/table.tsx'
import { Time } from '../../components/time.tsx'
import { sequenceLink } from '../../state/links.ts'

function lastError({ attempts }: Sequence): string {
  const failure = attempts.findLast((attempt) => attempt.outcome !== 'success')
  return failure ? errorText(failure) : ''
}

const COLUMNS: Column<Sequence>[] = [
  {
    label: 'Correlation ID',
    cell: (call) => (
      <>
        <a class="clamp" href={sequenceLink(call.correlationId, callKey(call))}>
          <code>{call.correlationId}</code>
        </a>
        <div class="hint">{seriesText(call)}</div>
      </>
    ),
  },
  { label: 'Started', minor: true, cell: (call) => <Time at={call.startTime} /> },
  {
    label: 'Outcome',
    cell: (call) => (
      <>
        <Outcome {...call} /> <Inferred of={call} />
      </>
    ),
  },
  { label: 'Last error', minor: true, cell: (call) => <span class="clamp error-text">{lastError(call)}</span> },
  { label: 'Attempts', numeric: true, minor: true, cell: (call) => formatCount(call.attemptCount) },
  { label: 'Duration', numeric: true, minor: true, cell: (call) => formatDuration(call.durationMs) },
]

export function SequenceTable({ sequences }: { sequences: Sequence[] }): VNode {
  return <Table label="Sequences" columns={COLUMNS} rows={sequences} rowKey={(call) => call.traceId + callKey(call)} />
}
