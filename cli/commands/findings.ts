import { type Command, Option } from 'commander'
import { FINDING_SEVERITIES, type FindingSeverity } from '../../analytics/findings/kinds.ts'
import type { FindingsResponse } from '../../analytics/findings/schema.ts'
import { countOf, formatPercent } from '../../model/numbers.ts'
import { getJson } from '../client/api.ts'
import {
  CommandError,
  clientCommand,
  EXIT_NO,
  reporting,
  type ScopeOptions,
  scopeOf,
  show,
  withScope,
  withVersion,
} from '../client/command.ts'
import { utcTime } from '../client/text.ts'
import { findingLines, gapLines } from '../views/findings.ts'

const HELP = `Examples:
  retrylens findings --from now-24h
  retrylens findings --environment staging --from now-20m --fail-on warning

Exit code: 1 if --fail-on is hit. Otherwise 0, or 2 if the service gave no answer, or if --fail-on had no attempts to
judge or could not read them all.`

export function findingsCommand(): Command {
  const command = clientCommand('findings', 'say what is wrong with the recorded retries, and what to set', HELP)
  return withVersion(withScope(command))
    .addOption(
      new Option('--fail-on <severity>', 'exit with 1 on a finding this severe, or worse').choices(FINDING_SEVERITIES),
    )
    .action(
      reporting(async (options: ScopeOptions & { failOn?: FindingSeverity }) => {
        const answer = await getJson<FindingsResponse>(options, 'findings', scopeOf(options))
        show(options, answer, view)
        if (options.failOn) gate(answer, options.failOn)
      }),
    )
}

function gate({ findings, reviewed }: FindingsResponse, failOn: FindingSeverity): void {
  const failing = FINDING_SEVERITIES.slice(0, FINDING_SEVERITIES.indexOf(failOn) + 1)
  const hits = findings.filter(({ severity }) => failing.includes(severity)).length
  if (hits > 0) throw new CommandError(`Failed: ${countOf(hits, 'finding')} at ${failOn} or worse.`, EXIT_NO)
  // A run that sent nothing, or a mistyped filter, must not pass for a clean one.
  if (reviewed.attempts === 0)
    throw new CommandError('Nothing to judge: check the range, the filters and the exporter.')
  if (!reviewed.complete) throw new CommandError('Cannot pass: some retries could not be read, as listed above.')
}

function view({ from, to, findings, muted, reviewed }: FindingsResponse): string[] {
  const found = findings.length > 0 ? countOf(findings.length, 'finding') : 'No findings'
  const sample = reviewed.share < 1 ? ` (${formatPercent(reviewed.share)} of them read)` : ''
  const hidden = muted.length > 0 ? ` ${muted.length} muted.` : ''
  return [
    ...findings.flatMap(findingLines),
    ...gapLines(reviewed.gaps),
    `${found} in ${countOf(reviewed.attempts, 'attempt')}${sample}, ${utcTime(from)} to ${utcTime(to)}.${hidden}`,
  ]
}
