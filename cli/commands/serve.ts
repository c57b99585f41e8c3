import { setFlagsFromString } from 'node:v8'
import { Command, InvalidArgumentError } from 'commander'
import { ROLES, type Role } from '../../server/roles.ts'
import {
  flag,
  type StoreFlags,
  toStoreOptions,
  wholeNumber,
  withRetentionFlags,
  withStoreFlags,
} from '../store-options.ts'

interface ServeFlags extends StoreFlags {
  port: number
  host: string
  config?: string
  roles: Role[]
  maxSeries?: number
  logLevel: string
}

function roleList(text: string): Role[] {
  const names = text.split(',').map((name) => name.trim())
  if (names.every((name): name is Role => ROLES.includes(name as Role))) return names
  throw new InvalidArgumentError(`It must be a comma-separated list of ${ROLES.join(', ')}.`)
}

export function serveCommand(): Command {
  const command = new Command('serve')
    .description('run the collector, the API, the alerts and the dashboard on one port')
    .addOption(flag('--port <port>', 'the port to listen on').default(4318).argParser(wholeNumber(0, 65_535)))
    .addOption(
      flag('--host <address>', 'the address to listen on; beyond loopback it needs tokens').default('127.0.0.1'),
    )
    .addOption(flag('--config <file>', 'a YAML file of alert rules and channels; SIGHUP reloads it'))
  return withRetentionFlags(withStoreFlags(command))
    .addOption(flag('--roles <list>', 'what this process does').default(ROLES, ROLES.join(',')).argParser(roleList))
    .addOption(
      flag('--max-series <count>', 'series per service before operations fold into one (default: 1000)').argParser(
        wholeNumber(1, 100_000),
      ),
    )
    .addOption(
      flag('--log-level <level>', 'what to log to standard error')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .addHelpText(
      'after',
      '\nRETRYLENS_INGEST_TOKEN guards /v1/traces, and RETRYLENS_API_TOKEN the rest. RETRYLENS_READ_TOKEN only reads.',
    )
    .action(serve)
}

async function serve(flags: ServeFlags, command: Command): Promise<void> {
  const storeOptions = toStoreOptions(flags, command)
  // Listening from the first, so that a signal during start-up also ends in a clean close.
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve))
  let reload: (() => void) | undefined
  process.on('SIGHUP', () => reload?.())
  // After an idle spell V8 leaves the heap so little room that request buffers set off a full collection five times
  // a second. This is the growth that it allows a busy heap anyway.
  setFlagsFromString('--heap-growing-percent=300')
  const { startService } = await import('../../server/service.ts')
  const service = await startService({
    ...flags,
    ...storeOptions,
    retention: storeOptions.retention,
    ingestToken: process.env.RETRYLENS_INGEST_TOKEN?.trim(),
    apiToken: process.env.RETRYLENS_API_TOKEN?.trim(),
    readToken: process.env.RETRYLENS_READ_TOKEN?.trim(),
  })
  reload = () => service.reload()
  console.log(`Retrylens is listening on ${service.url}`)
  await signalled
  await service.stop()
}
