import { Command, Option } from 'commander'
import { plain, toJson } from './text.ts'

/** The command ran, and the answer is no: nothing has that ID, a gate was hit, or some input was refused. */
export const EXIT_NO = 1
/** The command could not get an answer: bad usage, no service, or an error from it. */
const EXIT_TROUBLE = 2

/** An expected failure, shown as one sentence and no stack. */
export class CommandError extends Error {
  readonly exitCode: number

  constructor(message: string, exitCode = EXIT_TROUBLE) {
    super(message)
    this.exitCode = exitCode
  }
}

export interface ClientOptions {
  endpoint: string
  json?: boolean
}

export interface ScopeOptions extends ClientOptions {
  from?: string
  to?: string
  environment?: string
  service?: string
  dependency?: string
  operation?: string
  team?: string
  serviceVersion?: string
}

/** A command that talks to a running service. `help` is added below the options. */
export function clientCommand(name: string, description: string, help: string): Command {
  return new Command(name)
    .description(description)
    .addOption(
      new Option('--endpoint <url>', "the service's address")
        .env('RETRYLENS_ENDPOINT')
        .default('http://127.0.0.1:4318'),
    )
    .option('--json', 'print JSON, for scripts')
    .addHelpText('after', `\n${help}`)
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT_TROUBLE))
}

export function withScope(command: Command, defaultFrom = 'now-1h'): Command {
  return command
    .option('--from <time>', `RFC 3339, epoch seconds or milliseconds, or like now-15m (default: ${defaultFrom})`)
    .option('--to <time>', 'the same forms (default: now)')
    .option('--environment <name>', 'only this environment')
    .option('--service <name>', 'only this calling service')
    .option('--dependency <name>', 'only calls to this dependency')
    .option('--operation <name>', 'only this operation')
    .option('--team <name>', 'only the services of this team')
}

/** For commands that read single attempts. `--version` is taken: it prints that of Retrylens. */
export function withVersion(command: Command): Command {
  return command.option('--service-version <version>', 'only this version of the calling service')
}

export function scopeOf(options: ScopeOptions): Record<string, string | undefined> {
  const { from, to, environment, service, dependency, operation, team, serviceVersion } = options
  return { from, to, environment, service, dependency, operation, team, version: serviceVersion }
}

/** Wraps an action so that a CommandError becomes its message and exit code. */
export function reporting<Args extends unknown[]>(action: (...args: Args) => Promise<void>) {
  return async (...args: Args): Promise<void> => {
    // A reader such as `head` may leave early.
    process.stdout.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error
    })
    try {
      await action(...args)
    } catch (error) {
      if (!(error instanceof CommandError)) throw error
      console.error(plain(error.message))
      process.exitCode = error.exitCode
    }
  }
}

/** Prints the answer as JSON or as the view's lines. Every line is made safe here, so no view can forget to. */
export function show<Answer>(options: ClientOptions, answer: Answer, view: (answer: Answer) => string[]): void {
  process.stdout.write(`${options.json ? toJson(answer) : view(answer).map(plain).join('\n')}\n`)
}
