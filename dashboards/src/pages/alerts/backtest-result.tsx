import type { VNode } from 'preact'
import type { Alert, Backtest } from '../../../../alerting/schema.ts'
import { signalOf } from '../../../../alerting/signals/index.ts'
import { formatCount, formatElapsed } from '../../../../model/numbers.ts'
import { seriesText } from '../../../../model/words.ts'
import type { ChartColour, ChartModel } from '../../chart/model.ts'
import { TimeChart } from '../../chart/time-chart.tsx'
import { Badge } from '../../components/badge.tsx'
import { CodeBlock } from '../../components/copy.tsx'
import { Empty, Panel } from '../../components/panel.tsx'
import { SeriesLink } from '../../components/series-name.tsx'
import { Stats } from '../../components/stats.tsx'
import { type Column, PagedTable } from '../../components/table.tsx'
import { lasted, Time } from '../../components/time.tsx'
import { incidentLink } from '../../state/links.ts'

type Compared = Backtest['incidents'][number]

/** No more lines than there are patterns to tell them apart. */
const COLOURS: ChartColour[] = ['blue', 'violet', 'teal', 'amber', 'green', 'grey']

function backtestChart({ from, to, rule, series, alerts, incidents }: Backtest): ChartModel {
  const drawn = series.slice(0, COLOURS.length)
  const severalEnvironments = new Set(drawn.map((one) => one.environment)).size > 1
  const isCount = signalOf(rule.signal).unit !== 'share'
  return {
    from: Date.parse(from),
    to: Date.parse(to),
    times: drawn[0]?.points.map((point) => Date.parse(point.time)) ?? [],
    lines: drawn.map((one, index) => ({
      label: seriesText(one) + (severalEnvironments ? ` (${one.environment})` : ''),
      colour: COLOURS[index] ?? 'grey',
      values: one.points.map((point) => point.value),
    })),
    format: signalOf(rule.signal).format,
    ...(isCount ? { wholeNumbers: true } : { softMax: 0.05, max: 1 }),
    threshold: rule.threshold,
    bands: {
      label: 'The draft would be firing',
      colour: 'red',
      spans: alerts.map((alert) => ({
        from: Date.parse(alert.firedAt ?? alert.startsAt),
        to: Date.parse(alert.endsAt ?? to),
      })),
    },
    markers: incidents
      .map(({ alertedAt, title }, index) => ({
        time: Date.parse(alertedAt),
        tag: `${index + 1}`,
        text: `Real alert: ${title}`,
      }))
      .sort((a, b) => a.time - b.time),
  }
}

function Verdict({ soonerByMs }: Pick<Compared, 'soonerByMs'>): VNode {
  if (soonerByMs === null) return <Badge tone="critical">Missed</Badge>
  if (soonerByMs === 0) return <Badge>Same time</Badge>
  const gap = formatElapsed(Math.abs(soonerByMs))
  return soonerByMs > 0 ? <Badge tone="good">{gap} sooner</Badge> : <Badge tone="warning">{gap} later</Badge>
}

export function BacktestResult({ backtest }: { backtest: Backtest }): VNode {
  const { alerts, incidents, rule, series, truncated, replaces } = backtest
  const caught = incidents.filter((incident) => incident.wouldFireAt !== null)
  const incidentColumns: Column<Compared>[] = [
    {
      label: 'Incident',
      cell: (row) => <a href={incidentLink(row.id)}>{`${incidents.indexOf(row) + 1}. ${row.title}`}</a>,
    },
    { label: 'Real alert', minor: true, cell: (row) => <Time at={row.alertedAt} /> },
    { label: 'The draft', cell: (row) => <Verdict soonerByMs={row.soonerByMs} /> },
  ]
  const alertColumns: Column<Alert>[] = [
    { label: 'Series', cell: (alert) => <SeriesLink of={alert} /> },
    { label: 'Fires at', minor: true, cell: (alert) => <Time at={alert.firedAt ?? alert.startsAt} /> },
    { label: 'Lasts', numeric: true, cell: (alert) => lasted({ ...alert, endsAt: alert.endsAt ?? backtest.to }) },
    { label: 'Worst', numeric: true, cell: (alert) => signalOf(rule.signal).format(alert.worstValue) },
  ]
  return (
    <>
      <Stats
        stats={[
          { label: 'Alerts it would have fired', value: `${formatCount(alerts.length)}${truncated ? '+' : ''}` },
          { label: 'Real incidents caught', value: `${caught.length} of ${incidents.length}` },
          { label: 'Alerts outside any incident', value: formatCount(backtest.alertsOutsideIncidents) },
        ]}
      />
      <Panel
        title="The signal against its threshold"
        hint="The worst series. Numbered flags mark the real incidents' alerts."
      >
        {series.length === 0 ? (
          <Empty>No series that this rule matches had traffic in this range.</Empty>
        ) : (
          <TimeChart label="The signal against its threshold" model={backtestChart(backtest)} height={240} />
        )}
      </Panel>
      <div class="columns">
        <Panel title="Against the real incidents">
          {incidents.length === 0 ? (
            <Empty>There was no incident in this range.</Empty>
          ) : (
            <PagedTable
              label="Incidents"
              columns={incidentColumns}
              rows={incidents}
              rowKey={(row) => row.id}
              pageParam="incidentPage"
            />
          )}
        </Panel>
        <Panel title="Configuration" hint="Paste it into the configuration file, then send the service SIGHUP.">
          <CodeBlock text={backtest.yaml} copyLabel="Copy YAML" />
          <p class="hint">
            {replaces
              ? `It takes the place of the rule ${rule.name}. If the file has one of that name, remove that.`
              : 'It adds to the rules in force. The file may have several such lists.'}
          </p>
        </Panel>
      </div>
      {alerts.length > 0 && (
        <Panel title="What would have fired">
          <PagedTable label="Alerts of the draft" columns={alertColumns} rows={alerts} rowKey={(alert) => alert.id} />
        </Panel>
      )}
    </>
  )
}
