import type { Sequence, SequenceAttempt } from '../../analytics/sequences/schema.ts'
import { type AttemptRow, extentOfAll, layOut, type Row } from '../../analytics/sequences/waterfall.ts'
import { countOf, formatDuration } from '../../model/numbers.ts'
import { errorText } from '../../model/words.ts'
import { seriesLabel, table } from '../client/text.ts'

const BAR_WIDTH = 30
const MAX_DEPTH = 24

/** Attempts as bars on one time axis, with each nested call under the attempt that made it. */
export function waterfall(sequences: Sequence[]): string[] {
  const rows = layOut(sequences, { open: true })
  const attempts = rows.filter((row) => row.kind === 'attempt')
  const whole = extentOfAll(attempts)
  const length = Math.max(1, whole.end - whole.start)
  const cell = (at: number): number =>
    Math.max(0, Math.min(BAR_WIDTH - 1, Math.floor(((at - whole.start) / length) * BAR_WIDTH)))
  const bar = ({ attempt, start, end }: AttemptRow): string => {
    const [waited, started] = [cell(start - (attempt.backoffMs ?? 0)), cell(start)]
    const running = (attempt.outcome === 'success' ? '█' : '░').repeat(cell(end) - started + 1)
    return ' '.repeat(waited) + '·'.repeat(started - waited) + running
  }
  const indent = ({ depth }: Row): string => '  '.repeat(Math.min(depth, MAX_DEPTH))

  const [header = '', ...lines] = table(attempts, [
    { title: '', cell: (row) => `${indent(row)}#${row.attempt.attempt}` },
    { title: `0${formatDuration(length).padStart(BAR_WIDTH - 1)}`, cell: bar },
    { title: 'WAITED', cell: ({ attempt }) => waitBefore(attempt), right: true },
    { title: 'TOOK', cell: ({ attempt }) => formatDuration(attempt.durationMs), right: true },
    { title: 'RESULT', cell: ({ attempt }) => result(attempt) },
  ])
  let next = 0
  return [
    `${countOf(sequences.length, 'call')}, ${countOf(attempts.length, 'attempt')}, from ${new Date(whole.start).toISOString()}   █ succeeded  ░ failed  · waiting`,
    '',
    header,
    ...rows.map((row) =>
      row.kind === 'attempt'
        ? (lines[next++] ?? '')
        : `${indent(row)}${seriesLabel(row.call)}: ${ending(row.call)}${row.call.inferred ? ' (inferred from its requests)' : ''}`,
    ),
  ]
}

function waitBefore({ attempt, backoffMs }: SequenceAttempt): string {
  return attempt > 1 && backoffMs !== null ? formatDuration(backoffMs) : ''
}

function ending({ outcome, stopReason, attempts }: Sequence): string {
  if (outcome === 'success') return (attempts.at(-1)?.attempt ?? 1) > 1 ? 'recovered' : 'succeeded'
  if (outcome === 'gave_up') return `gave up (${stopReason ?? 'unknown'})`
  return outcome === 'retry' ? 'still retrying' : 'failed, ending unknown'
}

function result(attempt: SequenceAttempt): string {
  const error = errorText(attempt)
  if (attempt.outcome === 'success') return error ? `ok, ${error}` : 'ok'
  const hint = attempt.retryAfterMs ? `asked for ${formatDuration(attempt.retryAfterMs)}` : ''
  return [attempt.errorClass, error, hint].filter(Boolean).join(', ') || 'failed'
}
