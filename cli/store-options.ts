import { type Command, InvalidArgumentError, Option } from 'commander'
import { parseDuration } from '../model/time.ts'
import type { StoreOptions } from '../store/index.ts'
import { DEFAULT_RETENTION } from '../store/retention-periods.ts'

export interface StoreFlags extends Omit<StoreOptions, 'retention' | 'engineMemoryBytes'> {
  retention?: number
  rollupRetention?: number
  maxDisk?: number
  engineMemory?: number
}

/** A flag with its variable: --data-dir is also RETRYLENS_DATA_DIR. */
export function flag(usage: string, description: string): Option {
  const option = new Option(usage, description)
  return option.env(`RETRYLENS_${option.name().toUpperCase().replaceAll('-', '_')}`)
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`)
  }
}

/** "13m" is refused too, as whoever types it means months and would get minutes. */
function retentionPeriod(text: string): number {
  const period = parseDuration(text)
  if (period !== undefined && period >= 3_600_000) return period
  throw new InvalidArgumentError('It must be an hour or more, in hours, days or weeks: 12h, 30d, 52w.')
}

function byteSize(least: string): (text: string) => number {
  const parse = (text: string): number => {
    const [, amount, prefix = '', binary] = /^(\d+(?:\.\d+)?) ?([kmgt])(i)?b?$/i.exec(text.trim()) ?? []
    return Math.round(Number(amount) * (binary ? 1024 : 1000) ** ('kmgt'.indexOf(prefix.toLowerCase()) + 1))
  }
  return (text) => {
    if (parse(text) >= parse(least)) return parse(text)
    throw new InvalidArgumentError(`It must be a size of ${least} or more, with its unit: 800MB, 20GB, 2GiB.`)
  }
}

/** The flags that say where the data is. */
export function withStoreFlags(command: Command): Command {
  return command
    .addOption(flag('--data-dir <dir>', 'where the embedded ClickHouse keeps its data').default('retrylens-data'))
    .addOption(flag('--clickhouse-url <url>', 'use a server instead: https://user:password@host:8443/database'))
    .addOption(flag('--clickhouse-ca-file <file>', "a PEM certificate to trust for the server's TLS"))
    .addOption(flag('--cluster <name>', 'make Replicated and Distributed tables on this ClickHouse cluster'))
    .addOption(
      flag('--engine-memory <size>', "cap on the embedded engine's memory (default: 1GiB)").argParser(
        byteSize('768MiB'),
      ),
    )
}

export function withRetentionFlags(command: Command): Command {
  return command
    .addOption(flag('--retention <period>', 'how long attempts are kept (default: 30d)').argParser(retentionPeriod))
    .addOption(
      flag(
        '--rollup-retention <period>',
        'how long minute and hour figures are kept (default: 397d, 13 months)',
      ).argParser(retentionPeriod),
    )
    .addOption(
      flag('--max-disk <size>', 'delete the oldest attempts to stay under this size; rollups stay').argParser(
        byteSize('1kB'),
      ),
    )
}

export function toStoreOptions(flags: StoreFlags, command: Command): StoreOptions {
  const { dataDir, clickhouseUrl, clickhouseCaFile, cluster } = flags
  if (cluster !== undefined && clickhouseUrl === undefined) command.error('--cluster needs --clickhouse-url.')
  return {
    dataDir,
    clickhouseUrl,
    clickhousePassword: process.env.RETRYLENS_CLICKHOUSE_PASSWORD,
    clickhouseCaFile,
    cluster,
    engineMemoryBytes: flags.engineMemory,
    retention: {
      attemptsMs: flags.retention ?? DEFAULT_RETENTION.attemptsMs,
      rollupsMs: flags.rollupRetention ?? DEFAULT_RETENTION.rollupsMs,
      maxDiskBytes: flags.maxDisk,
    },
  }
}
