import type { Command } from 'commander'
import { getJson, getText } from '../client/api.ts'
import { type ClientOptions, clientCommand, reporting, show } from '../client/command.ts'

const HELP = `Example:
  retrylens report 3f9c1a7e5b20d846 > post-mortem.md

Exit code: 0; 1 if no incident has that ID; 2 if the service gave no answer.`

export function reportCommand(): Command {
  return clientCommand('report', "print an incident's report as Markdown", HELP)
    .argument('<id>', 'from "retrylens incidents"')
    .action(
      reporting(async (id: string, options: ClientOptions) => {
        const path = `incidents/${encodeURIComponent(id.trim())}`
        const answer = options.json ? await getJson(options, path) : await getText(options, `${path}/report.md`)
        show(options, answer, (markdown) => String(markdown).trimEnd().split('\n'))
      }),
    )
}
