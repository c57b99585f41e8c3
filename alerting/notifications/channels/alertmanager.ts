import { z } from 'zod'
import { urlField } from '../../../model/config-fields.ts'
import { HOUR_MS, MINUTE_MS, toRfc3339 } from '../../../model/time.ts'
import { isFiring } from '../../record.ts'
import type { NotifiedAlert } from '../notification.ts'
import type { Outgoing } from '../post.ts'
import {
  type Audience,
  type ChannelType,
  commonFields,
  type Due,
  type RequestContext,
  secretField,
} from './channel-type.ts'
import { firingDue, lastToldFiring } from './each-alert.ts'

const fields = z.strictObject({
  ...commonFields,
  type: z.literal('alertmanager'),
  url: urlField,
  token: secretField.pipe(z.string().regex(/^[!-~]+$/, 'must be printable ASCII without spaces')).optional(),
})
type Settings = z.infer<typeof fields>

/** Alertmanager resolves an alert that is not sent again before this. It is long, so a restart pages nobody twice. */
const VALID_MS = HOUR_MS
/** Long enough for Alertmanager's usual `group_wait` of 30 seconds to pass a test on. */
const TEST_VALID_MS = 2 * MINUTE_MS

export const alertmanager = {
  fields,
  pages: true,
  pauseMs: 0,
  refusalPatienceMs: 0,
  plan,
  request: (settings, { alerts, test }, context) => post(settings, alerts, context, test ? TEST_VALID_MS : VALID_MS),
  reminder: (settings, alerts, context) => post(settings, alerts, context, VALID_MS),
} satisfies ChannelType<typeof fields>

/** Labels are an alert's identity there, so one whose severity or team changes is ended and begun again. */
function plan(audience: Audience): Due[] {
  const [told, maybeTold] = [lastToldFiring(audience.sent), lastToldFiring([...audience.doubtful, ...audience.sent])]
  const [audible, untold] = [new Set(audience.audible), new Set(audience.untold)]
  return audience.alerts.flatMap((alert): Due[] => {
    const last = (isFiring(alert) ? told : maybeTold).get(alert.id)
    if (!last) return untold.has(alert) ? [firingDue(alert, audience)] : []
    const [severity, team] = [last.severity, last.alerts[0]?.team ?? null]
    if (isFiring(alert) && severity === alert.severity && team === audience.teamOf(alert)) return []
    const shownAs = { severity, team, endsAt: toRfc3339(alert.endsAt ?? audience.now) }
    const ending: Due = { kind: 'resolved', thread: last.thread, alerts: [alert], shownAs }
    return audible.has(alert) ? [ending, firingDue(alert, audience)] : [ending]
  })
}

function post(
  settings: Settings,
  alerts: readonly NotifiedAlert[],
  context: RequestContext,
  validMs: number,
): Outgoing {
  const url = new URL(settings.url)
  url.pathname = url.pathname.replace(/(\/api\/v2\/alerts)?\/*$/, '/api/v2/alerts')
  const body = alerts.map((alert) => ({
    labels: withoutEmpty({
      alertname: alert.rule,
      signal: alert.signal,
      severity: alert.severity,
      team: alert.team,
      environment: alert.environment,
      service: alert.service,
      dependency: alert.dependency,
      operation: alert.operation,
    }),
    annotations: withoutEmpty({
      summary: alert.summary,
      leading_error: alert.leadingError,
      likely_origin: alert.origin?.dependency,
      note: alert.note,
      value: String(alert.value),
      resolution: alert.resolution,
    }),
    startsAt: alert.startsAt,
    endsAt: alert.endsAt ?? toRfc3339(context.now + validMs),
    generatorURL: context.linkTo(alert.incidentId),
  }))
  const headers: Outgoing['headers'] = settings.token ? { authorization: `Bearer ${settings.token}` } : {}
  return { url: url.href, headers, body: JSON.stringify(body) }
}

function withoutEmpty(values: Record<string, string | null | undefined>): object {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value))
}
