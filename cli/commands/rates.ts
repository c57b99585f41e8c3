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

/** On a terminal, more than this would scroll the worst rows out of sight. A pipe gets them all. */
const TERMINAL_ROWS = '50'

interface RatesOptions extends ScopeOptions {
  groupBy: string
  step?: string
  sort?: string
  search?: string
  limit?: string
  csv?: boolean
}

export function ratesCommand(): Command {
  return withVersion(withScope(clientCommand('rates', 'show retry figures for each series, worst first', HELP)))
    .option(
      '--group-by <keys>',
      'comma-separated; also team and version, or "none" for totals',
      'environment,service,dependency,operation',
    )
    .option('--step <duration>', 'one row for each stretch of this length, such as 1m')
    .option('--sort <order>', 'worst, name, or a figure such as -failed, where the minus means largest first')
    .option('--search <words>', 'only the rows whose names have all these words')
    .option(
      '--limit <count>',
      `at most this many rows (default: all, or the ${TERMINAL_ROWS} worst in a table on a terminal)`,
    )
    .option('--csv', 'print CSV, for a spreadsheet')
    .action(
      reporting(async (options: RatesOptions) => {
        const groupBy = options.groupBy === 'none' ? undefined : options.groupBy
        const { step, sort, search, limit } = options
        const asked = { ...scopeOf(options), groupBy, step, sort, search, limit }
        const ranked = { sort: sort ?? 'worst', limit: limit ?? (process.stdout.isTTY ? TERMINAL_ROWS : undefined) }
        const isTable = !options.csv && !options.json
        const query = {
          ...asked,
          ...(!step && (isTable || limit) && ranked),
          percentiles: isTable ? 'false' : undefined,
        }
        if (options.csv) process.stdout.write(await getText(options, 'rates', { ...query, format: 'csv' }))
        else show(options, await getJson<Rates>(options, 'rates', query), ratesView)
      }),
    )
}
