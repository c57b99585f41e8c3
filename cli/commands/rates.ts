import type { Command } from 'commander'
import type { Rates } from '../../analytics/rates/schema.ts'
import { getJson, getText } from '../client/api.ts'
import {
  clientCommand,
  reporting,
  type ScopeOptions,
  scopeOf,
  show,
  withScope,
  withVersion,
} from '../client/command.ts'
import { ratesView } from '../views/rates.ts'

const HELP = `Examples:
  retrylens rates --from now-15m
  retrylens rates --dependency payments --group-by service --step 1m

Exit code: 0, or 2 if the service gave no answer.`

export function ratesCommand(): Command {
  return withVersion(withScope(clientCommand('rates', 'show retry figures for each series, worst first', HELP)))
    .option(
      '--group-by <keys>',
      'comma-separated; also team and version, or "none" for totals',
      'environment,service,dependency,operation',
    )
    .option('--step <duration>', 'one row for each stretch of this length, such as 1m')
    .option('--csv', 'print CSV, for a spreadsheet')
    .action(
      reporting(async (options: ScopeOptions & { groupBy: string; step?: string; csv?: boolean }) => {
        const groupBy = options.groupBy === 'none' ? undefined : options.groupBy
        const query = { ...scopeOf(options), groupBy, step: options.step }
        if (options.csv) process.stdout.write(await getText(options, 'rates', { ...query, format: 'csv' }))
        else show(options, await getJson<Rates>(options, 'rates', query), ratesView)
      }),
    )
}
