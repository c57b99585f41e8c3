import type { Command } from 'commander'
import { durationOf } from '../../analytics/incidents/duration.ts'
import type { IncidentSummary } from '../../analytics/incidents/schema.ts'
import { formatElapsed, formatFailed, NO_VALUE } from '../../model/numbers.ts'
import { listCommand } from '../client/list.ts'
import { type Column, utcTime } from '../client/text.ts'

const HELP = `Examples:
  retrylens incidents --state open
  retrylens incidents --from now-7d --dependency payments

Exit code: 0, or 2 if the service gave no answer.`

const COLUMNS: Column<IncidentSummary>[] = [
  { title: 'ID', cell: ({ id }) => id },
  { title: 'STATE', cell: ({ state, past }) => (past ? `${state}, found late` : state) },
  { title: 'SEVERITY', cell: ({ severity }) => severity },
  { title: 'BEGAN', cell: ({ startsAt }) => utcTime(startsAt) },
  {
    title: 'LASTED',
    cell: (incident) => {
      const lasted = durationOf(incident)
      return lasted === null ? NO_VALUE : formatElapsed(lasted)
    },
    right: true,
  },
  {
    title: 'FAILED',
    cell: ({ impact }) => (impact.failed === null ? 'not yet known' : formatFailed(impact)),
    right: true,
  },
  { title: 'TITLE', cell: ({ title }) => title },
]

export function incidentsCommand(): Command {
  return listCommand({
    name: 'incidents',
    description: 'list incidents, newest first',
    help: HELP,
    defaultFrom: 'all that are stored',
    states: ['open', 'resolved'],
    columns: COLUMNS,
  })
}
