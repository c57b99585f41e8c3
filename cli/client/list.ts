import { type Command, Option } from 'commander'
import { getJson } from './api.ts'
import { clientCommand, reporting, type ScopeOptions, scopeOf, show, withScope } from './command.ts'
import { type Column, table } from './text.ts'

interface ListSpec<Name extends string, Item> {
  /** The command, its route and the key of the list in the answer. */
  name: Name
  description: string
  help: string
  defaultFrom?: string
  states: string[]
  columns: Column<Item>[]
}

/** A command that prints one of the API's lists as a table. */
export function listCommand<Name extends string, Item>(spec: ListSpec<Name, Item>): Command {
  const { name, columns } = spec
  type Answer = Record<Name, Item[]> & { truncated: boolean }
  const view = (answer: Answer): string[] => {
    if (answer[name].length === 0) return [`No ${name}.`]
    const lines = table(answer[name], columns)
    return answer.truncated ? [...lines, 'There are more: narrow the range, or raise --limit.'] : lines
  }
  return withScope(clientCommand(name, spec.description, spec.help), spec.defaultFrom)
    .addOption(new Option('--state <state>', `only ${name} in this state`).choices(spec.states))
    .option('--limit <count>', 'list this many at most')
    .action(
      reporting(async (options: ScopeOptions & { state?: string; limit?: string }) => {
        const query = { ...scopeOf(options), state: options.state, limit: options.limit }
        show(options, await getJson<Answer>(options, name, query), view)
      }),
    )
}
