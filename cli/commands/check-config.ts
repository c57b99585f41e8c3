import { Argument, Command } from 'commander'

export function checkConfigCommand(): Command {
  const command = new Command('check-config')
  return command
    .summary('check a configuration file')
    .description(
      'Checks a configuration file as the service would read it, lists its rules, and warns of likely mistakes. It sends nothing.',
    )
    .addArgument(new Argument('[file]', 'the YAML file (default: $RETRYLENS_CONFIG)'))
    .option('-c, --config <file>', 'the same, as "serve" takes it')
    .addHelpText(
      'after',
      '\nExit code: 0 if the file is valid, with or without warnings, and 1 if not. Set the variables that it names first.',
    )
    .action(async (file: string | undefined, options: { config?: string }) => {
      const path = file ?? options.config ?? process.env.RETRYLENS_CONFIG
      if (!path) return command.error('Name the file to check, or set RETRYLENS_CONFIG.')
      const { loadConfig } = await import('../../server/config/load.ts')
      const { describeConfig } = await import('../../server/config/describe.ts')
      const { configWarnings } = await import('../../server/config/warnings.ts')
      const config = loadConfig(path)
      const warnings = configWarnings(config).map((warning) => `Warning: ${warning}`)
      console.log([`${path} is valid.`, describeConfig(config), ...warnings].join('\n\n'))
    })
}
