import {
  countOf,
  formatCount,
  formatDuration,
  formatElapsed,
  formatFailed,
  formatMultiple,
  formatPercent,
} from '../../model/numbers.ts'
import { dependencyName, edgeName, utc } from '../../model/words.ts'
import type { Impact, Incident } from './schema.ts'

/** Text that no Markdown renderer takes for markup, HTML, a link or a mention, in a paragraph or a table's cell. */
function escaped(text: string): string {
  return text
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/[\\`*[\]|~$@#]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=\w):(?=\/\/)|(?<=www)\./giu, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
}

/** Advice has code between backticks, where nothing is markup. Only what has no tag in it is trusted to stay there. */
function withCode(text: string): string {
  const parts = text.split(/(?<![`\\])(`[^`<\n]+`)(?!`)/)
  return parts.map((part, at) => (at % 2 === 1 ? part : escaped(part))).join('')
}

function table(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const lines = [headings, headings.map(() => '---'), ...rows.map((row) => row.map(escaped))]
  return rows.length === 0 ? '' : lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')
}

function section(heading: string, body: string): string {
  return body && `## ${heading}\n\n${body}`
}

function between(from: string, to: string): string {
  return formatElapsed(Date.parse(to) - Date.parse(from))
}

function endingLines({ startsAt, endsAt, lastFailureAt, recovered }: Incident): string[] {
  const last = lastFailureAt && `${utc(lastFailureAt)}, after ${between(startsAt, lastFailureAt)}`
  const state = endsAt ? `**Closed without a recovery being seen:** ${utc(endsAt)}` : '**Still open**'
  if (recovered) return [`**Recovered:** ${last}`, ...(endsAt ? [] : ['**Still open** until its alerts have resolved'])]
  return [...(last ? [`**Latest failure:** ${last}`] : []), state]
}

function summary(incident: Incident): string {
  const { startsAt, alertedAt, severity, alerts, impact } = incident
  const { origin } = impact
  const error = origin?.leadingError ? ` Leading error: ${origin.leadingError}` : ''
  const lines = [
    `**Began:** ${utc(startsAt)}`,
    incident.past
      ? '**Found after it had ended.** Nobody was paged.'
      : `**First alert:** ${utc(alertedAt)}, after ${between(startsAt, alertedAt)}`,
    ...endingLines(incident),
    `**Severity:** ${severity}, with ${countOf(alerts.length, 'alert')}`,
    origin && `**Likely origin:** ${escaped(`${dependencyName(origin.dependency)}. ${origin.reason}${error}`)}`,
  ]
  return lines.flatMap((line) => (line ? `- ${line}` : [])).join('\n')
}

function impactTable(impact: Impact): string {
  if (impact.retries === null) return 'Not yet known.'
  const reasons = Object.entries(impact.stopReasons).map(([reason, calls]) => `${reason} ${formatCount(calls)}`)
  const extra = impact.extraLoad === null ? '' : `, ${formatPercent(impact.extraLoad)} on top of the calls`
  return table(
    ['Measure', 'Value'],
    [
      ['Calls', formatCount(impact.calls)],
      ['Extra load from retries', `${countOf(impact.retries, 'attempt')}${extra}`],
      ['Peak retry rate', formatPercent(impact.peakRetryRate)],
      ['Calls recovered by a retry', formatCount(impact.recovered)],
      ['Calls failed', `${formatFailed(impact)}${reasons.length > 0 ? ` (${reasons.join(', ')})` : ''}`],
      ['Time spent waiting to retry', impact.waitedMs === null ? 'Unknown' : formatDuration(impact.waitedMs)],
    ],
  )
}

/** The incident as Markdown for a post-mortem. `baseUrl` is where people reach the dashboard. */
export function reportOf(incident: Incident, baseUrl: string): string {
  const { id, title, impact, events, sequences, findings, startsAt } = incident
  const oneDay = events.every(({ time }) => time.startsWith(startsAt.slice(0, 10)))
  const clock = (time: string): string => utc(time).slice(oneDay ? 11 : 0, 19)
  const edges = impact.chain.map((edge) => [
    `${'↳ '.repeat(edge.depth)}${edgeName(edge)}`,
    ...[edge.calls, edge.attempts, edge.failed].map(formatCount),
    ...[edge.multiple, edge.cumulativeMultiple].map(formatMultiple),
  ])
  const examples = sequences.map((sequence) => [
    sequence.correlationId,
    `${edgeName(sequence)} (${sequence.operation})`,
    String(sequence.attemptCount),
    sequence.outcome === 'success' ? 'recovered' : `failed${sequence.stopReason ? `: ${sequence.stopReason}` : ''}`,
    sequence.error ?? '',
  ])
  const faults = findings.map(
    ({ title, summary, advice, ...edge }) =>
      `- **${escaped(title)}**, on ${escaped(`${edgeName(edge)}. ${summary}`)} ${withCode(advice)}`,
  )
  const parts = [
    `# ${escaped(title)}`,
    summary(incident),
    section('Impact', impactTable(impact)),
    section(
      'Calls affected',
      table(['Series', 'Calls', 'Attempts', 'Failed', 'Attempts per call', 'With the callers above'], edges),
    ),
    section(
      'Timeline',
      table(
        ['Time (UTC)', 'Event'],
        events.map(({ time, text }) => [clock(time), text]),
      ),
    ),
    section('What made it worse', faults.join('\n')),
    section('Example sequences', table(['Correlation ID', 'Call', 'Attempts', 'Outcome', 'Last error'], examples)),
    `[Open incident ${id} in Retrylens](<${baseUrl}/incidents/${id}>)`,
  ]
  return `${parts.filter(Boolean).join('\n\n')}\n`
}
