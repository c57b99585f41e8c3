import type { Command } from 'commander'
import type { Alert } from '../../alerting/schema.ts'
import { signalOf } from '../../alerting/signals/index.ts'
import { NO_VALUE } from '../../model/numbers.ts'
import { listCommand } from '../client/list.ts'
import { type Column, seriesLabel, utcTime } from '../client/text.ts'

const HELP = `Examples:
  retrylens alerts --state firing
  retrylens alerts --from now-24h --service checkout
  retrylens alerts --team payments

Exit code: 0, or 2 if the service gave no answer.`

function stateOf({ state, silencedBy, noData, past }: Alert): string {
  return `${state}${past ? ', found late' : ''}${silencedBy.length > 0 ? ', silenced' : ''}${noData ? ', no data' : ''}`
}

const COLUMNS: Column<Alert>[] = [
  { title: 'STATE', cell: stateOf },
  { title: 'SEVERITY', cell: (alert) => alert.severity },
  { title: 'RULE', cell: (alert) => alert.rule },
  { title: 'WHERE', cell: seriesLabel },
  { title: 'WORST', cell: (alert) => signalOf(alert.signal).format(alert.worstValue), right: true },
  { title: 'THRESHOLD', cell: (alert) => signalOf(alert.signal).format(alert.threshold), right: true },
  { title: 'SINCE', cell: (alert) => utcTime(alert.startsAt) },
  { title: 'INCIDENT', cell: (alert) => alert.incidentId ?? NO_VALUE },
]

export function alertsCommand(): Command {
  return listCommand({
    name: 'alerts',
    description: 'list open alerts, worst first, and those that resolved in the range',
    help: HELP,
    states: ['pending', 'firing', 'resolved'],
    columns: COLUMNS,
  })
}
