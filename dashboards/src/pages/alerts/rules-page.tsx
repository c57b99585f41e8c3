import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ChannelView, RuleList, RuleView, TestResult } from '../../../../alerting/schema.ts'
import { signalOf } from '../../../../alerting/signals/index.ts'
import { countOf, formatCount } from '../../../../model/numbers.ts'
import { Badge, Notice, SeverityBadge } from '../../components/badge.tsx'
import { CodeBlock } from '../../components/copy.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { Time } from '../../components/time.tsx'
import { callApi } from '../../state/api.ts'
import { useService } from '../../state/service.ts'
import { link } from '../../state/url.ts'
import { useAction } from '../../state/use-action.ts'
import { useQuery } from '../../state/use-query.ts'
import { filterOf } from '../../state/view.ts'
import { AlertsSection } from './alerts-section.tsx'
import { draftParams } from './draft.ts'

const FIRST_CHANNEL = `channels:
  - name: on-call
    type: slack
    url: \${SLACK_WEBHOOK_URL}`

function RuleItem({ rule, byTeam }: { rule: RuleView; byTeam: boolean }): VNode {
  const to = byTeam && !rule.namesChannels ? 'the team that owns the service' : rule.channels.join(', ')
  const settings = [
    rule.signal,
    `threshold ${signalOf(rule.signal).format(rule.threshold)}`,
    `window ${rule.window}`,
    `for ${rule.for}`,
    `hold ${rule.hold}`,
    `at least ${countOf(rule.minAttempts, 'attempt')}`,
    ...Object.entries(filterOf(rule)).map(([key, value]) => `${key} = ${value}`),
    ...(rule.perOperation ? ['per operation'] : []),
    ...(to ? [`to ${to}`] : []),
  ]
  return (
    <li class="item">
      <SeverityBadge severity={rule.severity} />
      <div class="item-text">
        <h3>
          {rule.name} {rule.builtIn && <span class="hint">built in</span>}
        </h3>
        <p>{rule.description}</p>
        <p class="hint">{settings.join(' · ')}</p>
      </div>
      <a class="button" aria-label={`Backtest ${rule.name}`} href={link('/alerts/backtest', draftParams(rule))}>
        Backtest
      </a>
    </li>
  )
}

function ChannelItem({ channel }: { channel: ChannelView }): VNode {
  const action = useAction()
  const { readOnly } = useService()
  const [result, setResult] = useState<TestResult>()
  const test = (): unknown =>
    action.run(async () => {
      setResult(undefined)
      setResult(await callApi(`/channels/${encodeURIComponent(channel.name)}/test`, { method: 'POST' }))
    })
  const testError = action.error ?? result?.error
  return (
    <li class="item">
      <div class="item-text stack tight">
        <h3>
          {channel.name}{' '}
          <span class="hint">{[channel.type, ...channel.teams.map((team) => `team ${team}`)].join(' · ')}</span>
        </h3>
        {channel.lastError && <Notice tone="warning">Deliveries are failing: {channel.lastError}</Notice>}
        {channel.dropped > 0 && (
          <Notice tone="warning">
            {countOf(channel.dropped, 'notification')} given up in the last 24 hours. The service's log has each reason.
          </Notice>
        )}
        {testError && <Notice tone="critical">The test did not arrive: {testError}</Notice>}
        {result?.delivered && <Notice tone="good">The test was delivered.</Notice>}
      </div>
      {channel.pending > 0 && <Badge icon="clock">{formatCount(channel.pending)} waiting</Badge>}
      <span class="hint">
        Last delivery: {channel.lastDeliveredAt ? <Time at={channel.lastDeliveredAt} /> : 'none'}
      </span>
      {!readOnly && (
        <button type="button" disabled={action.busy} onClick={test}>
          {action.busy ? 'Sending…' : 'Send a test'}
        </button>
      )}
    </li>
  )
}

export function RulesPage(): VNode {
  return (
    <AlertsSection>
      <Loaded query={useQuery<RuleList>('/rules')} height={320}>
        {({ rules, channels, evaluator }) => (
          <>
            <Panel
              title="Rules"
              hint={`Evaluated every ${evaluator.interval}. To change one, backtest it and copy its YAML into the configuration file.`}
            >
              {rules.length === 0 && <Empty>The configuration file turns every rule off.</Empty>}
              <ul class="items">
                {rules.map((rule) => (
                  <RuleItem key={rule.name} rule={rule} byTeam={channels.some(({ teams }) => teams.length > 0)} />
                ))}
              </ul>
            </Panel>
            <Panel title="Channels">
              {channels.length === 0 ? (
                <>
                  <p>
                    There is no channel, so alerts notify nobody. Add one to the file that <code>--config</code> names:
                  </p>
                  <CodeBlock text={FIRST_CHANNEL} />
                </>
              ) : (
                <ul class="items">
                  {channels.map((channel) => (
                    <ChannelItem key={channel.name} channel={channel} />
                  ))}
                </ul>
              )}
            </Panel>
          </>
        )}
      </Loaded>
    </AlertsSection>
  )
}
