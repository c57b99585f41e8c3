import { z } from 'zod'
import { nameField, textField } from '../../../model/config-fields.ts'
import type { AlertRecord } from '../../record.ts'
import { SEVERITIES } from '../../schema.ts'
import type { Notification, NotifiedAlert } from '../notification.ts'
import type { Outgoing } from '../post.ts'

/** The keys that every channel has in the configuration file, beside its `type`. */
export const commonFields = { name: nameField, minSeverity: z.enum(SEVERITIES).default('warning') }

export const secretField = textField.pipe(z.string().trim().min(1, 'must not be empty'))

/** One incident as one channel sees it. Alerts are worst first. */
export interface Audience {
  /** The alerts that go to the channel, or that it has been told of. */
  alerts: AlertRecord[]
  /** Those that go to it, fire and are not silenced. */
  audible: AlertRecord[]
  /** Those of them that are news: it was never told of them, or only as warnings. */
  untold: AlertRecord[]
  /** What it has been sent, in order. */
  sent: Notification[]
  /** What was withdrawn after a try that failed, which may have arrived all the same. */
  doubtful: Notification[]
  /** A thread that begins with this alert, and that the channel has not had. */
  newThread(alert: AlertRecord): string
  teamOf(alert: AlertRecord): string | null
  now: number
}

/** A notification that a channel should get now. */
export interface Due {
  kind: Notification['kind']
  thread: string
  alerts: AlertRecord[]
  /** What its title is made from, if that is more than its own alerts. */
  titled?: AlertRecord[]
  /** Fields to show in place of its alerts' own. */
  shownAs?: Partial<NotifiedAlert>
}

export interface RequestContext {
  /** The dashboard's page for an incident, or without one the notification's page. */
  linkTo(incidentId: string | null): string
  now: number
}

/** All that is particular to one type of channel. */
export interface ChannelType<Fields extends z.ZodType> {
  /** Its keys in the configuration file. */
  fields: Fields
  /** Whether it wakes people. Such a channel is never told of trouble that is over. */
  pages: boolean
  /** The least time between two requests. */
  pauseMs: number
  /** How long a message that is refused as invalid is still tried. */
  refusalPatienceMs: number
  /** Compares the incident with what was sent. It follows no events, so after a crash it gives what is missing. */
  plan(audience: Audience): Due[]
  /** It is called anew for each try. */
  request(settings: z.infer<Fields>, notification: Notification, context: RequestContext): Outgoing
  /** For a receiver that forgets the firing alerts unless it hears of them every minute. */
  reminder?(settings: z.infer<Fields>, alerts: readonly NotifiedAlert[], context: RequestContext): Outgoing
}
