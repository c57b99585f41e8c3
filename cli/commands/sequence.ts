import type { Command } from 'commander'
import type { Sequences } from '../../analytics/sequences/schema.ts'
import { getJson } from '../client/api.ts'
import { type ClientOptions, CommandError, clientCommand, EXIT_NO, reporting, show } from '../client/command.ts'
import { waterfall } from '../views/waterfall.ts'

const HELP = `Example:
  retrylens sequence order-1042

Exit code: 0; 1 if nothing has that ID; 2 if the service gave no answer.`

const MAX_SEQUENCES = 5000
const PAGE_SIZE = '1000'

export function sequenceCommand(): Command {
  return clientCommand('sequence', 'draw every attempt of one order, request or trace as a waterfall', HELP)
    .argument('<id>', 'a correlation, trace or sequence ID')
    .action(
      reporting(async (correlationId: string, options: ClientOptions) => {
        const answer = await getJson<Sequences>(options, 'sequences', { correlationId, limit: PAGE_SIZE })
        while (answer.nextCursor && answer.sequences.length < MAX_SEQUENCES) {
          const query = { correlationId, limit: PAGE_SIZE, cursor: answer.nextCursor }
          const page = await getJson<Sequences>(options, 'sequences', query)
          answer.sequences.push(...page.sequences)
          answer.truncated ||= page.truncated
          answer.nextCursor = page.nextCursor
        }
        const found = answer.sequences.length > 0
        if (found || options.json) show(options, answer, ({ sequences }) => waterfall(sequences))
        if (!found) throw new CommandError(`No stored attempt has the ID "${correlationId}".`, EXIT_NO)
        if (answer.nextCursor || answer.truncated) console.error('This ID has more attempts than are shown.')
      }),
    )
}
