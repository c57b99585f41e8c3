import type { Finding, Gap } from '../../analytics/findings/schema.ts'
import { seriesLabel, wrap } from '../client/text.ts'

export function findingLines(finding: Finding): string[] {
  return [
    `${finding.severity.toUpperCase()}  ${finding.title} (${finding.kind})`,
    `  ${seriesLabel(finding)}${finding.library ? `, ${finding.library}` : ''}${finding.inferred ? ', inferred' : ''}`,
    ...wrap(finding.summary, '  '),
    ...wrap(`Fix: ${finding.advice}`, '  '),
    ...(finding.examples.length > 0 ? [`  Examples: ${finding.examples.join(', ')}`] : []),
    '',
  ]
}

export function gapLines(gaps: readonly Gap[]): string[] {
  if (gaps.length === 0) return []
  const lines = gaps.flatMap(({ series, text }) => wrap(series ? `${seriesLabel(series)}: ${text}` : text, '  '))
  return ['Not everything could be read:', ...lines, '']
}
