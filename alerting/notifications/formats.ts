import { Webhook } from 'standardwebhooks'
import { HOUR_MS, toRfc3339 } from '../../model/time.ts'
import { clip, utc } from '../../model/words.ts'
import type { Alert } from '../schema.ts'
import type { Channel } from './channel-config.ts'
import type { Notification } from './notification.ts'

export interface Outgoing {
  url: string
  headers: Record<string, string>
  body: string
}

/** `baseUrl` is where people reach the dashboard. A webhook is signed anew for each attempt, as its spec asks. */
export function formatFor(channel: Channel, notification: Notification, baseUrl: string, now: number): Outgoing {
  const link = linkTo(baseUrl, notification.incidentId)
  switch (channel.type) {
    case 'webhook':
      return { url: channel.url, ...webhook(channel.secret, notification, link, now) }
    case 'slack':
      return { url: channel.url, headers: {}, body: JSON.stringify(slack(notification, link)) }
    case 'pagerduty':
      return { url: channel.url, headers: {}, body: JSON.stringify(pagerDuty(channel.routingKey, notification, link)) }
    case 'alertmanager':
      return alertmanager(channel, notification.alerts, baseUrl, now)
  }
}

function linkTo(baseUrl: string, incidentId: string | null): string {
  return incidentId ? `${baseUrl}/incidents/${incidentId}` : `${baseUrl}/alerts`
}

function webhook(secret: string, notification: Notification, url: string, now: number): Omit<Outgoing, 'url'> {
  const { id, kind, createdAt, alerts, test } = notification
  const data = { ...alerts[0], url, test }
  const body = JSON.stringify({ type: `alert.${kind}`, timestamp: toRfc3339(createdAt), data })
  const headers = {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now / 1000)),
    'webhook-signature': new Webhook(secret).sign(id, new Date(now), body),
  }
  return { headers, body }
}

function since({ alerts }: Notification): string {
  return alerts.map(({ startsAt }) => startsAt).sort()[0] ?? ''
}

function leadingErrorOf({ alerts }: Notification): string | undefined {
  return alerts.find(({ leadingError }) => leadingError)?.leadingError ?? undefined
}

const SLACK_SECTION_LENGTH = 3000

/** Slack reads these three as markup, and has no other escapes. */
function slackText(text: string, length: number): string {
  const escaped = text.replace(/\s+/g, ' ').replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
  return clip(escaped, length).replace(/&\w*…$/, '…')
}

function slack(notification: Notification, link: string): object {
  const { kind, alerts, alertIds, update, severity, title } = notification
  const firing = kind === 'firing'
  const label = firing ? `${update ? 'Update' : 'Firing'} (${severity})` : 'Resolved'
  const headline = `${label}: ${slackText(title, 300)}`
  const shown = firing ? alerts.slice(0, 5) : []
  const error = leadingErrorOf(notification)
  const lines = [
    ...shown.map(({ summary }) => `• ${slackText(summary, 300)}`),
    firing && alertIds.length > shown.length && `…and ${alertIds.length - shown.length} more`,
    !firing && alerts.some(({ noData }) => noData) && 'Some traffic ended without recovering: there is no data.',
    `${firing ? 'Since' : 'It began at'} ${utc(since(notification))}`,
    error && `Leading error: ${slackText(error, 400)}`,
  ].filter(Boolean)
  const details = clip(lines.join('\n'), SLACK_SECTION_LENGTH)
  // Users' text goes only where Slack applies no formatting and finds no mentions.
  return {
    text: `${headline}\n${details}`,
    mrkdwn: false,
    blocks: [
      { type: 'section', text: { type: 'plain_text', text: headline, emoji: false } },
      { type: 'section', text: { type: 'plain_text', text: details, emoji: false } },
      {
        type: 'section',
        text: { type: 'mrkdwn', text: `<${slackText(link, 2000)}|Open in Retrylens>`, verbatim: true },
      },
    ],
  }
}

const PAGERDUTY_SUMMARY_LENGTH = 1024

function pagerDuty(routingKey: string, notification: Notification, link: string): object {
  const { kind, thread, alerts, alertIds, title, severity } = notification
  const event = { routing_key: routingKey, dedup_key: thread }
  if (kind === 'resolved') return { ...event, event_action: 'resolve' }
  const [first] = alerts
  const error = leadingErrorOf(notification)
  const what = alertIds.length === 1 ? first?.summary : title
  return {
    ...event,
    event_action: 'trigger',
    client: 'Retrylens',
    client_url: link,
    links: [{ href: link, text: 'Open in Retrylens' }],
    payload: {
      summary: clip(`${what}${error ? `. Leading error: ${error}` : ''}`, PAGERDUTY_SUMMARY_LENGTH),
      source: first?.service || 'retrylens',
      severity,
      timestamp: since(notification),
      component: first?.dependency || undefined,
      group: first?.environment || undefined,
      class: first?.signal,
      custom_details: {
        alerts: alerts.map(({ summary }) => summary),
        alert_count: alertIds.length,
        leading_error: error,
      },
    },
  }
}

/** Alertmanager resolves an alert that is not sent again before this. It is long, so a restart pages nobody twice. */
const ALERTMANAGER_VALID_MS = HOUR_MS

export function alertmanager(
  channel: Extract<Channel, { type: 'alertmanager' }>,
  alerts: readonly Alert[],
  baseUrl: string,
  now: number,
): Outgoing {
  const url = new URL(channel.url)
  url.pathname = url.pathname.replace(/(\/api\/v2\/alerts)?\/*$/, '/api/v2/alerts')
  const body = alerts.map((alert) => ({
    // Labels are an alert's identity, so whatever changes goes in annotations.
    labels: withoutEmpty({
      alertname: alert.rule,
      signal: alert.signal,
      severity: alert.severity,
      environment: alert.environment,
      service: alert.service,
      dependency: alert.dependency,
      operation: alert.operation,
    }),
    annotations: withoutEmpty({
      summary: alert.summary,
      leading_error: alert.leadingError,
      value: String(alert.value),
      resolution: alert.resolution,
    }),
    startsAt: alert.startsAt,
    endsAt: alert.endsAt ?? toRfc3339(now + ALERTMANAGER_VALID_MS),
    generatorURL: linkTo(baseUrl, alert.incidentId),
  }))
  const headers: Outgoing['headers'] = channel.token ? { authorization: `Bearer ${channel.token}` } : {}
  return { url: url.href, headers, body: JSON.stringify(body) }
}

function withoutEmpty(values: Record<string, string | null>): object {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value))
}
