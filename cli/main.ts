import { Command } from 'commander'
import manifest from '../package.json' with { type: 'json' }
import { ConfigError } from '../server/config/error.ts'
import { SetupError } from '../server/setup-error.ts'
import { StoreSetupError, StoreUnavailableError } from '../store/database.ts'
import { alertsCommand } from './commands/alerts.ts'
import { backupCommand, restoreCommand } from './commands/backup.ts'
import { checkConfigCommand } from './commands/check-config.ts'
import { compareCommand } from './commands/compare.ts'
import { demoCommand } from './commands/demo.ts'
import { findingsCommand } from './commands/findings.ts'
import { importCommand } from './commands/import.ts'
import { incidentsCommand } from './commands/incidents.ts'
import { ratesCommand } from './commands/rates.ts'
import { reportCommand } from './commands/report.ts'
import { sequenceCommand } from './commands/sequence.ts'
import { serveCommand } from './commands/serve.ts'
import { verifyCommand } from './commands/verify.ts'

// Compose files and CI systems pass a variable that was never set as an empty one.
for (const [name, value] of Object.entries(process.env)) {
  if (name.startsWith('RETRYLENS_') && value?.trim() === '') delete process.env[name]
}

const program = new Command('retrylens').description(manifest.description).version(manifest.version)
program.addCommand(serveCommand())
program.addCommand(demoCommand())
program.addCommand(ratesCommand())
program.addCommand(sequenceCommand())
program.addCommand(alertsCommand())
program.addCommand(incidentsCommand())
program.addCommand(reportCommand())
program.addCommand(findingsCommand())
program.addCommand(compareCommand())
program.addCommand(importCommand())
program.addCommand(checkConfigCommand())
program.addCommand(backupCommand())
program.addCommand(restoreCommand())
program.addCommand(verifyCommand())

try {
  await program.parseAsync()
} catch (error) {
  if (error instanceof SetupError || error instanceof ConfigError || error instanceof StoreSetupError)
    console.error(error.message)
  else if (error instanceof StoreUnavailableError) console.error(`ClickHouse could not be used: ${error.message}`)
  else throw error
  process.exitCode = 1
}
