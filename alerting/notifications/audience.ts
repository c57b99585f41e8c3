import { teamOf } from '../../model/teams.ts'
import type { AlertingConfig } from '../config.ts'
import { type AlertRecord, isFiring, worstFirst } from '../record.ts'
import { accepts, commonChannels, ownerOfOrigin } from '../routing.ts'
import { covers, type SilenceRecord } from '../silences.ts'
import type { Audience } from './channels/channel-type.ts'
import type { Channel } from './channels/index.ts'
import type { Notification } from './notification.ts'

/** One alert, with the names of the channels that it goes to. */
export interface Routed {
  alert: AlertRecord
  team: string | null
  silenced: boolean
  channels: ReadonlySet<string>
  /** Those that hear of it only because their team owns the dependency at which the incident began. */
  originChannels: readonly string[]
}

/** Makes the function that routes an incident's alerts, and puts them worst first. */
export function router(
  config: AlertingConfig,
  silences: readonly SilenceRecord[],
): (alerts: readonly AlertRecord[]) => Routed[] {
  const namedBy = new Map(config.rules.map((rule) => [rule.name, rule.channels]))
  const common = commonChannels(config)
  return (alerts) =>
    alerts.toSorted(worstFirst).map((alert) => {
      const named = namedBy.get(alert.rule)
      const team = teamOf(config.teams, alert.service)
      const atOrigin = named === undefined && alert.origin?.dependency === alert.dependency
      return {
        alert,
        team: team?.name ?? null,
        silenced: silences.some((silence) => covers(silence, alert)),
        channels: new Set(named ?? [...common, ...(team?.channels ?? [])]),
        originChannels: (atOrigin ? ownerOfOrigin(config.teams, alert.origin)?.channels : undefined) ?? [],
      }
    })
}

export function goesTo({ alert, channels, originChannels }: Routed, channel: Channel): boolean {
  return accepts(channel, alert.severity) && (channels.has(channel.name) || originChannels.includes(channel.name))
}

/** @param history All that was ever made for this channel about this incident, in order. */
export function audienceOf(
  incident: readonly Routed[],
  channel: Channel,
  history: readonly Notification[],
  now: number,
): Audience {
  const made = history.filter(({ kind }) => kind !== 'past')
  const sent = made.filter(({ state }) => state !== 'withdrawn')
  const toldAs = severitiesTold(sent)
  const mentioned = new Set(made.flatMap(({ alertIds }) => alertIds))
  const own = incident.filter((one) => mentioned.has(one.alert.id) || goesTo(one, channel))
  const audible = own.filter((one) => isFiring(one.alert) && !one.silenced && goesTo(one, channel))
  const isNews = ({ alert }: Routed): boolean => ![alert.severity, 'critical'].includes(toldAs.get(alert.id) ?? '')
  const untold = audible.filter((one) => isNews(one) && one.channels.has(channel.name))

  // The origin's owner needs to hear once that its callers suffer, and not of each of them.
  const worstCaller = audible.find((one) => !one.channels.has(channel.name))
  const heard = [...toldAs.values(), ...untold.map(({ alert }) => alert.severity)]
  if (worstCaller && !heard.includes('critical') && !heard.includes(worstCaller.alert.severity)) {
    untold.unshift(worstCaller)
  }
  const threads = new Set(sent.map(({ thread }) => thread.replace(/^retrylens-/, '')))
  const teams = new Map(own.map(({ alert, team }) => [alert, team]))
  return {
    alerts: own.map(({ alert }) => alert),
    audible: audible.map(({ alert }) => alert),
    untold: untold.map(({ alert }) => alert),
    sent,
    doubtful: made.filter(({ state, kind, triedAt }) => state === 'withdrawn' && kind === 'firing' && triedAt !== null),
    newThread({ id }) {
      let thread = id
      for (let count = 2; threads.has(thread); count++) thread = `${id}-${count}`
      return thread
    },
    teamOf: (alert) => teams.get(alert) ?? null,
    now,
  }
}

/** By alert ID, the severity that the channel last heard. An alert whose own thread was ended is news again. */
function severitiesTold(sent: readonly Notification[]): Map<string, string> {
  const told = new Map<string, string>()
  for (const { kind, alertIds, severity, warningIds } of sent) {
    const warnings = new Set(warningIds ?? (severity === 'warning' ? alertIds : []))
    for (const id of alertIds) {
      if (kind === 'firing') told.set(id, warnings.has(id) ? 'warning' : 'critical')
      else told.delete(id)
    }
  }
  return told
}
