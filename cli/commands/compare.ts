import type { Command } from 'commander'
import type {
  CompareQuery,
  Comparison,
  ComparisonRow,
  Verdict,
  VersionFigures,
} from '../../analytics/compare/schema.ts'
import { countOf, type Formatter, formatCount, formatPercent } from '../../model/numbers.ts'
import { shownName } from '../../model/words.ts'
import { getJson } from '../client/api.ts'
import { type ClientOptions, clientCommand, reporting, show } from '../client/command.ts'
import { type Column, table, utcTime, wrap } from '../client/text.ts'
import { findingLines, gapLines } from '../views/findings.ts'

const HELP = `Example:
  retrylens compare --service checkout --baseline 1.4.0 --candidate 1.5.0

Exit code: 0 for same or better; 1 for worse; 2 for unknown, or if the service gave no answer.`

const EXIT_CODES: Record<Verdict, number> = { same: 0, better: 0, worse: 1, unknown: 2 }

export function compareCommand(): Command {
  return clientCommand('compare', 'say whether a release retries or fails more than another', HELP)
    .requiredOption('--service <name>', 'the calling service')
    .requiredOption('--baseline <version>', 'the version to compare with')
    .requiredOption('--candidate <version>', 'the version to judge')
    .option('--environment <name>', 'only this environment')
    .option('--from <time>', 'as for rates (default: a day before the later version first ran)')
    .option('--to <time>', 'the same forms (default: now)')
    .action(
      reporting(async (options: ClientOptions & CompareQuery) => {
        const { service, baseline, candidate, environment, from, to } = options
        const query = { service, baseline, candidate, environment, from, to }
        const answer = await getJson<Comparison>(options, 'compare', query)
        show(options, answer, view)
        process.exitCode = EXIT_CODES[answer.verdict] ?? EXIT_CODES.unknown
      }),
    )
}

function both(title: string, key: keyof VersionFigures, format: Formatter): Column<ComparisonRow> {
  return { title, right: true, cell: (row) => `${format(row.baseline[key])} → ${format(row.candidate[key])}` }
}

const COLUMNS: Column<ComparisonRow>[] = [
  {
    title: 'DEPENDENCY',
    cell: ({ dependency, environment }) => shownName(dependency) + (environment ? ` [${environment}]` : ''),
  },
  { title: 'VERDICT', cell: (row) => row.verdict },
  both('CALLS', 'calls', formatCount),
  both('RETRY RATE', 'retryRate', formatPercent),
  both('FAILED CALLS', 'failureRate', formatPercent),
  { title: 'TIME', cell: (row) => (row.overlap ? 'while both ran' : 'whole range') },
]

function view({ from, to, verdict, summary, rows, newFindings, reviewed }: Comparison): string[] {
  return [
    ...(rows.length > 0 ? [...table(rows, COLUMNS), ''] : []),
    ...(newFindings.length > 0 ? [`${countOf(newFindings.length, 'new finding')}:`, ''] : []),
    ...newFindings.flatMap(findingLines),
    ...gapLines(reviewed.gaps),
    ...wrap(`${verdict.toUpperCase()}: ${summary}`, ''),
    `${utcTime(from)} to ${utcTime(to)}.`,
  ]
}
