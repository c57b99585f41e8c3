import { setTimeout as sleep } from 'node:timers/promises'
import type { Alert, AlertList } from '../../alerting/schema.ts'
import type { Rates } from '../../analytics/rates/schema.ts'
import type { Sequences } from '../../analytics/sequences/schema.ts'
import { getJson } from '../client/api.ts'
import { plain } from '../client/text.ts'
import { ratesView } from '../views/rates.ts'
import { waterfall } from '../views/waterfall.ts'
import type { Demo } from './index.ts'
import { LIVE_PHASES } from './plan.ts'
import type { Weather } from './weather.ts'

const FORECASTS: Record<Weather, string> = {
  healthy: 'All is well: the odd request fails, and a retry recovers it.',
  throttling: 'payments starts to throttle: 429, with Retry-After.',
  failing: 'payments is failing: most requests get a 503.',
}
/** How far into the outage the figures and an order are shown. */
const SHOW_AFTER_MS = 12_000

/** Changes the upstream's weather and tells what follows, until the signal ends it. */
export async function tellStory(
  { service: { url }, upstream, pastIncidentIds }: Demo,
  signal: AbortSignal,
): Promise<void> {
  const began = Date.now()
  const print = (...lines: string[]): void => console.log(lines.map(plain).join('\n'))
  const say = (text: string): void => print(`${String(Math.round((Date.now() - began) / 1000)).padStart(4)} s  ${text}`)
  const ask = <Answer>(path: string, query: Record<string, string> = {}): Promise<Answer> =>
    getJson<Answer>({ endpoint: url }, path, query)

  const told = new Map<string, Alert['state']>()
  const watchAlertsFor = async (ms: number): Promise<void> => {
    for (const until = Date.now() + ms; Date.now() < until; await sleep(1000, undefined, { signal })) {
      for (const alert of (await ask<AlertList>('alerts', { environment: 'demo' })).alerts) {
        if (alert.state === 'pending' || told.get(alert.id) === alert.state) continue
        told.set(alert.id, alert.state)
        if (alert.state === 'firing') say(`ALERT ${alert.rule}: ${alert.summary}`)
        else say(`Resolved: ${alert.rule}, ${alert.service} → ${alert.dependency}`)
      }
    }
  }

  const showDamage = async (): Promise<void> => {
    const live = { environment: 'demo', from: String(began) }
    const rates = await ask<Rates>('rates', { ...live, groupBy: 'service,dependency,operation' })
    const failed = await ask<Sequences>('sequences', { ...live, service: 'storefront', outcome: 'gave_up', limit: '1' })
    const order = failed.sequences[0]?.correlationId
    print('', '$ retrylens rates --environment demo', ...ratesView(rates), '')
    if (!order) return
    const { sequences } = await ask<Sequences>('sequences', { correlationId: order })
    print(`$ retrylens sequence ${order}`, ...waterfall(sequences), '')
  }

  print(
    `Retrylens is listening on ${url}`,
    '',
    'A small shop is taking orders, each service in a process of its own:',
    '  storefront → checkout → payments   p-retry in both layers, badly configured',
    "  billing → payments                 Retrylens's own retry(), with its defaults",
    '',
    `Open ${url} now, and watch payments go down. Ctrl-C stops the demo and removes its data.`,
    ...pastIncidentIds.map((id) => `An earlier incident (simulated) is at ${url}/incidents/${id}`),
    '',
  )
  for (const { weather, lastsMs } of LIVE_PHASES) {
    upstream.weather = weather
    say(FORECASTS[weather])
    const lead = weather === 'failing' ? SHOW_AFTER_MS : 0
    await watchAlertsFor(lead)
    if (lead > 0) await showDamage()
    await watchAlertsFor(lastsMs - lead)
  }
  upstream.weather = 'healthy'
  say('payments has recovered. The alerts resolve once it has stayed well for a few minutes.')
  const [incidentId] = (await ask<AlertList>('alerts', { environment: 'demo' })).alerts.flatMap(
    (alert) => alert.incidentId ?? [],
  )
  print(
    '',
    'Next:',
    ...(incidentId ? [`  ${url}/incidents/${incidentId}   what happened, and the report`] : []),
    `  ${url}/findings   what is wrong with the shop's retries, and what to set`,
    `  npx retrylens findings --endpoint ${url}   the same in a terminal; also rates, alerts, incidents`,
    '',
  )
  await watchAlertsFor(Number.POSITIVE_INFINITY)
}
