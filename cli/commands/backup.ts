import { Command } from 'commander'
import { formatCount } from '../../model/numbers.ts'
import { ATTEMPT_TABLES } from '../../store/span-tables.ts'
import type { Manifest, Progress } from '../backup/folder.ts'
import { type ClientOptions, CommandError, clientCommand, reporting, show } from '../client/command.ts'
import { type StoreFlags, toStoreOptions, withStoreFlags } from '../store-options.ts'

export function backupCommand(): Command {
  const help = `By default this copies from the running service, and needs RETRYLENS_API_TOKEN if that does.
With --clickhouse-url it reads the server directly, and with --data-dir the data of a service that is stopped.
Running it again replaces the folder's backup, once the new one is whole.`
  return withStoreFlags(clientCommand('backup', 'write everything to a folder, while the service runs', help))
    .argument('<folder>', 'where to write; made if missing')
    .action(
      reporting(async (folder: string, flags: StoreFlags & ClientOptions, command: Command) => {
        const { backUpService, backUpStore } = await import('../backup/run.ts')
        // RETRYLENS_DATA_DIR does not count: where it is set, the service usually has that directory open.
        const isDirect = flags.clickhouseUrl !== undefined || command.getOptionValueSource('dataDir') === 'cli'
        const progress = progressLines('Copied')
        const copying = isDirect
          ? backUpStore(folder, toStoreOptions(flags, command), progress)
          : backUpService(folder, flags, progress)
        const manifest = await copying.catch((error: NodeJS.ErrnoException) => {
          throw error.syscall ? new CommandError(`${folder} cannot be written (${error.code}).`) : error
        })
        show(flags, manifest, () => [`Backed up ${summary(manifest)} to ${folder}.`])
      }),
    )
}

export function restoreCommand(): Command {
  return withStoreFlags(
    new Command('restore').description('load a backup into a data directory or a ClickHouse server'),
  )
    .argument('<folder>', 'a folder that "retrylens backup" wrote')
    .addHelpText(
      'after',
      '\nIt adds to what is there and is safe to repeat. Stop the service first if it uses the data directory.',
    )
    .action(
      reporting(async (folder: string, flags: StoreFlags, command: Command) => {
        const { restore } = await import('../backup/run.ts')
        const manifest = await restore(folder, toStoreOptions(flags, command), progressLines('Loaded'))
        console.log(`Restored ${summary(manifest)} from the backup of ${manifest.createdAt}.`)
      }),
    )
}

function summary({ chunks }: Manifest): string {
  const spans = chunks.reduce((sum, { table, rows }) => sum + (ATTEMPT_TABLES.includes(table) ? rows : 0), 0)
  return `${formatCount(spans)} spans, with their rollups, alerts and incidents,`
}

/** A line at each tenth, which reads the same in a terminal and in a log. */
function progressLines(verb: string): Progress {
  let shownTenths = 0
  return (doneRows, allRows) => {
    const tenths = Math.floor((doneRows * 10) / Math.max(allRows, 1))
    if (tenths > shownTenths) console.error(`${verb} ${formatCount(doneRows)} of ${formatCount(allRows)} rows`)
    shownTenths = tenths
  }
}
