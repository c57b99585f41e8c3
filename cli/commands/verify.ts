import { Command } from 'commander'
import { countOf } from '../../model/numbers.ts'
import { toRfc3339 } from '../../model/time.ts'
import { utc } from '../../model/words.ts'
import type { Verification } from '../../store/damage/verify.ts'
import { StoreSetupError, StoreUnavailableError } from '../../store/database.ts'
import { CommandError, EXIT_NO, reporting, show } from '../client/command.ts'
import { type StoreFlags, toStoreOptions, withStoreFlags } from '../store-options.ts'

interface VerifyFlags extends StoreFlags {
  repair?: boolean
  recount?: boolean
  json?: boolean
}

const HELP = `
Stop the service first if it uses the data directory. A ClickHouse server may stay in use.
It exits with 0 if nothing is wrong now, 1 if something is, and 2 if it could not check.`

export function verifyCommand(): Command {
  return withStoreFlags(new Command('verify').description('check stored data and rollups, and repair them'))
    .option('--repair', 'set damaged data aside, keep what is intact, and rebuild wrong rollups')
    .option('--recount', 'repair, and also lower the rollups that count attempts which are no longer stored')
    .option('--json', 'print JSON, for scripts')
    .addHelpText('after', HELP)
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
    .action(
      reporting(async (flags: VerifyFlags, command: Command) => {
        const { repairAndVerify, verifyOnly } = await import('../verify/run.ts')
        const options = toStoreOptions(flags, command)
        const repairs = Boolean(flags.repair || flags.recount)
        const result = await (repairs ? repairAndVerify(options, flags.recount ?? false) : verifyOnly(options)).catch(
          (error) => {
            const isExpected = error instanceof StoreSetupError || error instanceof StoreUnavailableError
            throw isExpected ? new CommandError(error.message) : error
          },
        )
        show({ endpoint: '', json: flags.json ?? false }, result, () => view(result, repairs))
        if (result.problems.length > 0) process.exitCode = EXIT_NO
      }),
    )
}

function view({ parts, problems, damage, mended }: Verification, repairs: boolean): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : [title, ...lines.map((line) => `  ${line}`), '']
  const checked = `Checked ${countOf(parts, 'part')} and all rollups`
  const remedy = repairs ? '' : ' Run "retrylens verify --repair".'
  return [
    ...section(
      'Before the repair:',
      (mended ?? []).map(({ text }) => text),
    ),
    ...section(
      'Damage on record:',
      damage.map(
        ({ foundAt, text, setAside }) =>
          `${utc(toRfc3339(foundAt))}: ${text}${setAside ? ` Set aside as ${setAside}` : ''}`,
      ),
    ),
    ...section(
      'Wrong now:',
      problems.map(({ text }) => text),
    ),
    problems.length === 0
      ? `${checked}: nothing is wrong now.`
      : `${checked}: ${countOf(problems.length, 'problem')}.${remedy}`,
  ]
}
