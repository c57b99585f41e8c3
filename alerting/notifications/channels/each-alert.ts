import { type AlertRecord, isFiring } from '../../record.ts'
import { type Notification, unresolved } from '../notification.ts'
import type { Audience, Due } from './channel-type.ts'

/** For channels that get each alert by itself: by alert ID, the last word of it, if that was that it fires. */
export function lastToldFiring(sent: readonly Notification[]): Map<string, Notification> {
  const open = new Set(unresolved(sent))
  const last = new Map(sent.filter(({ kind }) => kind === 'firing').map((one) => [one.alertIds[0] ?? '', one]))
  return new Map([...last].filter(([, one]) => open.has(one)))
}

export function firingDue(alert: AlertRecord, { newThread }: Audience): Due {
  return { kind: 'firing', thread: newThread(alert), alerts: [alert] }
}

/** Tells of each alert when it fires, when its severity changes and when it ends. */
export function planEachAlert(audience: Audience): Due[] {
  const told = lastToldFiring(audience.sent)
  const [audible, untold] = [new Set(audience.audible), new Set(audience.untold)]
  return audience.alerts.flatMap((alert): Due[] => {
    const last = told.get(alert.id)
    if (!isFiring(alert)) return last ? [{ kind: 'resolved', thread: last.thread, alerts: [alert] }] : []
    const isNews = last ? audible.has(alert) && last.severity !== alert.severity : untold.has(alert)
    return isNews ? [firingDue(alert, audience)] : []
  })
}
