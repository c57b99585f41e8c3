import type { VNode } from 'preact'
import type { RuleList } from '../../../../alerting/schema.ts'
import type { Status } from '../../../../analytics/status/schema.ts'
import { countOf, formatBytes, formatCount, formatDuration, formatPercent } from '../../../../model/numbers.ts'
import { DAY_MS } from '../../../../model/time.ts'
import { type Bar, BarList } from '../../components/bars.tsx'
import { Loaded, Panel } from '../../components/panel.tsx'
import { Facts, Stats } from '../../components/stats.tsx'
import { Time } from '../../components/time.tsx'
import { sentenceCase } from '../../format/words.ts'
import { Page } from '../../shell/page.tsx'
import { useQuery } from '../../state/use-query.ts'
import { CoveragePanel } from './coverage-panel.tsx'

function usage(label: string, used: number, limit: number | null): Bar[] {
  if (!limit) return []
  const share = used / limit
  return [
    {
      label,
      share,
      value: formatPercent(share),
      note: `${formatBytes(used)} of ${formatBytes(limit)}`,
      tone: share > 0.9 ? 'critical' : 'info',
    },
  ]
}

function Storage({ disk, retention, mode, attemptsFrom }: Status): VNode {
  const { usedBytes, freeBytes, takenBytes, maxBytes, growthBytesPerDay, daysUntilFull } = disk
  const outlook = freeBytes === null ? 'Unknown' : 'Never'
  return (
    <>
      <Stats
        stats={[
          { label: 'Stored data', value: formatBytes(usedBytes), note: countOf(disk.parts, 'part') },
          { label: 'Growth a day', value: formatBytes(growthBytesPerDay), note: 'before anything expires' },
          { label: 'Free on the disk', value: formatBytes(freeBytes) },
          {
            label: 'Full in',
            value: daysUntilFull === null ? outlook : formatDuration(daysUntilFull * DAY_MS),
            note: 'at this pace, with expiry',
          },
        ]}
      />
      <Panel title="Storage">
        <BarList
          bars={[
            // As df does, this leaves out what the file system reserves.
            ...(takenBytes === null ? [] : usage('Whole disk', takenBytes, takenBytes + (freeBytes ?? 0))),
            ...usage('Limit on data', usedBytes, maxBytes),
          ]}
        />
        <Facts
          facts={{
            Database: mode === 'embedded' ? 'Embedded ClickHouse' : 'ClickHouse server',
            'Attempts are kept for': `${maxBytes === null ? '' : 'At most '}${formatDuration(retention.attemptsMs)}`,
            'Attempts reach back to': attemptsFrom && <Time at={attemptsFrom} />,
            'Rates are kept for': formatDuration(retention.rollupsMs),
          }}
        />
      </Panel>
    </>
  )
}

export function StatusPage(): VNode {
  const status = useQuery<Status>('/status')
  const rules = useQuery<RuleList>('/rules')
  return (
    <Page title="Status" subtitle="The health of Retrylens itself.">
      <Loaded query={status} height={240}>
        {(data) => (
          <>
            <Storage {...data} />
            <Panel title="Incoming attempts">
              <Facts
                facts={{
                  'Latest attempt': data.lastAttemptAt ? <Time at={data.lastAttemptAt} /> : 'None',
                  'Rates are behind by': `${formatCount(data.rollupLagSeconds)} s`,
                  'Services with too many series':
                    data.foldedServices.map(({ service }) => service).join(', ') || 'None',
                }}
              />
            </Panel>
          </>
        )}
      </Loaded>
      <CoveragePanel />
      <Panel title="Alerting">
        <Loaded query={rules} height={40}>
          {({ evaluator, channels }) => (
            <Facts
              facts={{
                Evaluation:
                  evaluator.state === 'ok' ? `Running every ${evaluator.interval}` : sentenceCase(evaluator.state),
                'Last success': evaluator.lastSuccessAt && <Time at={evaluator.lastSuccessAt} />,
                Channels: formatCount(channels.length),
                'Notifications waiting': formatCount(channels.reduce((sum, channel) => sum + channel.pending, 0)),
              }}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  )
}
