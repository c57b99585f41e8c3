import { z } from 'zod'
import type { Notification } from '../notification.ts'
import type { Outgoing } from '../post.ts'
import { alertmanager } from './alertmanager.ts'
import type { ChannelType, RequestContext } from './channel-type.ts'
import { pagerduty } from './pagerduty.ts'
import { slack } from './slack.ts'
import { webhook } from './webhook.ts'

const TYPES = { webhook, slack, pagerduty, alertmanager }

type Fields = (typeof TYPES)[keyof typeof TYPES]['fields']

export const channelFields = z.discriminatedUnion(
  'type',
  Object.values(TYPES).map(({ fields }) => fields) as [Fields, ...Fields[]],
  `must be one of ${Object.keys(TYPES).join(', ')}`,
)
export type Channel = z.infer<typeof channelFields>

export function typeOf(channel: Channel): ChannelType<Fields> {
  return TYPES[channel.type] as ChannelType<Fields>
}

/** `baseUrl` is where people reach the dashboard. */
export function contextOf(baseUrl: string, now: number, page = '/alerts'): RequestContext {
  return { now, linkTo: (incidentId) => `${baseUrl}${incidentId ? `/incidents/${incidentId}` : page}` }
}

export function requestFor(channel: Channel, notification: Notification, baseUrl: string, now: number): Outgoing {
  return typeOf(channel).request(channel, notification, contextOf(baseUrl, now, notification.page))
}
