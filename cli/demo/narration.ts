import { setTimeout as sleep } from 'node:timers/promises'
import type { Alert, AlertList } from '../../alerting/schema.ts'
import type { Rates } from '../../analytics/rates/schema.ts'
import type { Sequences } from '../../analytics/sequences/schema.ts'
import { getJson } from '../client/api.ts'
import { plain } from '../client/text.ts'
import { ratesView } from '../views/rates.ts'
import { waterfall } from '../views/waterfall.ts'
import type { Health } from './answers.ts'
import type { Demo } from './index.ts'
import { BAD_RELEASE } from './routes.ts'

const PHASES: { health: Health; lastsMs: number; text: string }[] = [
  { health: 'healthy', lastsMs: 10_000, text: 'All is well: the odd request fails, and a retry recovers it.' },
  { health: 'throttling', lastsMs: 10_000, text: 'payments starts to throttle: 429, with Retry-After.' },
  { health: 'failing', lastsMs: 35_000, text: 'payments is failing: most requests get a 503.' },
]
/** How far into the outage the figures and an order are shown. */
const SHOW_AFTER_MS = 12_000

/** Takes `payments` through its outage and prints what follows, until the signal ends it. */
export async function narrate(
  { service: { url }, upstream, pastIncidentId }: Demo,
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
    'A small shop is taking orders. Its code knows nothing of Retrylens: each service was started with --require.',
    '  storefront → checkout   team web        p-retry, badly configured',
    '  checkout → payments     team commerce   the same, so the retries multiply',
    '  billing → payments      team commerce   a hand-written loop, inferred from its requests',
    '',
    `Open ${url}/map?environment=demo now, and watch payments go down.`,
    'Ctrl-C stops the demo and removes its data.',
    '',
  )
  for (const { health, lastsMs, text } of PHASES) {
    upstream.payments = health
    say(text)
    const lead = health === 'failing' ? SHOW_AFTER_MS : 0
    await watchAlertsFor(lead)
    if (lead > 0) await showDamage()
    await watchAlertsFor(lastsMs - lead)
  }
  upstream.payments = 'healthy'
  say('payments has recovered. The alerts resolve once it has stayed well for a few minutes.')
  const [incidentId] = (await ask<AlertList>('alerts', { environment: 'demo' })).alerts.flatMap(
    (alert) => alert.incidentId ?? [],
  )
  const { environment, service, baseline, candidate } = BAD_RELEASE
  print(
    '',
    'Next:',
    ...(incidentId ? [`  ${url}/incidents/${incidentId}   what happened, and the report`] : []),
    `  ${url}/map?environment=demo   who calls whom, each service's team, and where retries multiply`,
    `  ${url}/findings   what is wrong with the shop's retries, and what to set`,
    `  npx retrylens findings --endpoint ${url}   the same in a terminal; also rates, alerts, incidents`,
    '',
    'The half hour before the demo is simulated. It has an outage and a bad release:',
    `  ${url}/incidents/${pastIncidentId}   the outage, in which a retry quota ran out`,
    `  ${url}/compare?${new URLSearchParams(BAD_RELEASE)}   ${service} ${candidate} against ${baseline}`,
    `  npx retrylens compare --endpoint ${url} --environment ${environment} --service ${service} --baseline ${baseline} --candidate ${candidate}`,
    '',
  )
  await watchAlertsFor(Number.POSITIVE_INFINITY)
}
