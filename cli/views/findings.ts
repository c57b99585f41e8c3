import type { Finding, Gap } from '../../analytics/findings/schema.ts'
import { seriesLabel, wrap } from '../client/text.ts'

/** Stands for a space that must not become a line break. */
const KEPT_SPACE = '\ue000'

/** Code stays on one line: a break after `return` or `throw` would change what is copied. */
function wrapAroundCode(text: string): string[] {
  const joined = text.replace(/`[^`]+`/g, (code) => code.replaceAll(' ', KEPT_SPACE))
  return wrap(joined, '  ').map((line) => line.replaceAll(KEPT_SPACE, ' '))
}

export function findingLines(finding: Finding): string[] {
  return [
    `${finding.severity.toUpperCase()}  ${finding.title} (${finding.kind})`,
    `  ${seriesLabel(finding)}${finding.library ? `, ${finding.library}` : ''}${finding.inferred ? ', inferred' : ''}`,
    ...wrap(finding.summary, '  '),
    ...wrapAroundCode(`Fix: ${finding.advice}`),
    ...(finding.examples.length > 0 ? [`  Examples: ${finding.examples.join(', ')}`] : []),
    '',
  ]
}

export function gapLines(gaps: readonly Gap[]): string[] {
  if (gaps.length === 0) return []
  const lines = gaps.flatMap(({ series, text }) => wrap(series ? `${seriesLabel(series)}: ${text}` : text, '  '))
  return ['Not everything could be read:', ...lines, '']
}
