import type { VNode } from 'preact'
import type { Breakdown } from '../../../../analytics/breakdown/schema.ts'
import type { RatesRow } from '../../../../analytics/rates/schema.ts'
import { countOf, formatCount, formatDuration, formatPercent } from '../../../../model/numbers.ts'
import { errorText } from '../../../../model/words.ts'
import { BarList } from '../../components/bars.tsx'
import { Empty } from '../../components/panel.tsx'
import { type Column, Table } from '../../components/table.tsx'
import { Time } from '../../components/time.tsx'
import { sentenceCase, stopReasonLabel } from '../../format/words.ts'
import { sequenceLink } from '../../state/links.ts'

/** The API counts later attempts with this one. */
const LAST_NUMBER: typeof import('../../../../analytics/breakdown/schema.ts').MAX_ATTEMPT_NUMBER = 20

export function SuccessByAttempt({ byAttempt }: Breakdown): VNode {
  if (byAttempt.length === 0) return <Empty>No attempts are stored for this range.</Empty>
  return (
    <BarList
      bars={byAttempt.map(({ attempt, attempts, successes }) => ({
        label: `Attempt ${attempt}${attempt === LAST_NUMBER ? '+' : ''}`,
        share: successes / attempts,
        value: formatPercent(successes / attempts),
        note: `${formatCount(successes)} of ${formatCount(attempts)}`,
        tone: 'good',
      }))}
    />
  )
}

export function BackoffDistribution({ backoff }: Breakdown): VNode {
  const tallest = Math.max(0, ...backoff.map((bin) => bin.retries))
  if (tallest === 0) return <Empty>No wait was recorded in this range.</Empty>
  return (
    <BarList
      bars={backoff.map(({ fromMs, toMs, retries }) => ({
        label:
          toMs === null ? `${formatDuration(fromMs)} or more` : `${formatDuration(fromMs)} to ${formatDuration(toMs)}`,
        share: retries / tallest,
        value: formatCount(retries),
      }))}
    />
  )
}

export function StopReasons({ stopReasons, failed, unfinished }: RatesRow): VNode {
  if (failed === 0 && unfinished > 0) return <Empty>No call is known to have given up.</Empty>
  if (failed === 0) return <Empty>No call gave up in this range.</Empty>
  return (
    <BarList
      bars={Object.entries(stopReasons)
        .sort(([, a], [, b]) => b - a)
        .map(([reason, count]) => ({
          label: stopReasonLabel(reason),
          share: count / failed,
          value: formatPercent(count / failed),
          note: countOf(count, 'call'),
          tone: 'critical',
        }))}
    />
  )
}

type TopError = Breakdown['topErrors'][number]

function errorName({ errorType, statusCode }: TopError): string {
  return errorText({ statusCode, errorType }) || 'Unnamed error'
}

const ERROR_COLUMNS: Column<TopError>[] = [
  {
    label: 'Error',
    cell: (error) => (
      <>
        {error.correlationId ? (
          <a href={sequenceLink(error.correlationId, error.sequenceId ?? undefined)} title="Open the latest one">
            {errorName(error)}
          </a>
        ) : (
          errorName(error)
        )}
        <div class="hint clamp">{error.pattern}</div>
      </>
    ),
  },
  { label: 'Class', cell: (error) => <span class="nowrap">{sentenceCase(error.errorClass)}</span> },
  { label: 'Last seen', minor: true, cell: (error) => <Time at={error.lastSeen} /> },
  { label: 'Attempts', numeric: true, cell: (error) => formatCount(error.count) },
]

export function TopErrors({ topErrors }: Breakdown): VNode {
  if (topErrors.length === 0) return <Empty>No failed attempt is stored for this range.</Empty>
  return (
    <Table
      label="Top errors"
      columns={ERROR_COLUMNS}
      rows={topErrors}
      rowKey={(error) => error.errorClass + errorName(error) + error.pattern}
    />
  )
}
