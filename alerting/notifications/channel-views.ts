import { DAY_MS, timeOrNull } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import { cached } from '../../store/repeat.ts'
import { type Sql, sql } from '../../store/sql.ts'
import type { AlertingConfig } from '../config.ts'
import { teamsOfChannel } from '../routing.ts'
import type { ChannelView } from '../schema.ts'
import { notificationTable } from './notification.ts'

interface Deliveries {
  channel: string
  pending: number
  dropped: number
  deliveredAt: number | null
  lastError: string
}

/** Makes the reader of how each channel is doing. It gives no URL, since that is often a channel's secret. */
export function channelViewer(db: Database): (config: AlertingConfig) => Promise<ChannelView[]> {
  const read = (condition: Sql): Promise<Deliveries[]> =>
    notificationTable.select<Deliveries>(
      db,
      sql`channel, countIf(state = 'pending') AS pending, countIf(state = 'failed') AS dropped,
        maxOrNullIf(tried_ms, state = 'delivered') AS deliveredAt, argMax(error, tried_ms) AS lastError`,
      condition,
      sql`GROUP BY channel`,
    )
  // Every open dashboard asks every few seconds, so only the last day is read each time.
  const readAll = cached(() => read(sql`tried_ms > 0`), DAY_MS)
  return async ({ channels, teams }) => {
    if (channels.length === 0) return []
    const [recent, all] = await Promise.all([
      read(sql`state = 'pending' OR tried_ms > ${Date.now() - DAY_MS}`),
      readAll(),
    ])
    return channels.map(({ name, type }) => {
      const [now, ever] = [recent, all].map((rows) => rows.find(({ channel }) => channel === name))
      return {
        name,
        type,
        teams: teamsOfChannel(teams, name).map((team) => team.name),
        pending: now?.pending ?? 0,
        dropped: now?.dropped ?? 0,
        lastDeliveredAt: timeOrNull(now?.deliveredAt ?? ever?.deliveredAt),
        lastError: (now ?? ever)?.lastError || null,
      }
    })
  }
}
