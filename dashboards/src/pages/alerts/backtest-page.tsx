import type { VNode } from 'preact'
import type { Backtest, BacktestRequest, RuleView, Signal } from '../../../../alerting/schema.ts'
import { SERIES_KEYS } from '../../../../model/series.ts'
import { Choice, Field, Form } from '../../components/form.tsx'
import { Loaded, Panel } from '../../components/panel.tsx'
import { anyOrNone, sentenceCase } from '../../format/words.ts'
import { setParams, usePlace } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { useRange } from '../../state/view.ts'
import { AlertsSection } from './alerts-section.tsx'
import { BacktestResult } from './backtest-result.tsx'
import { draftFrom } from './draft.ts'

const SIGNALS: Record<Signal, string> = {
  retry_rate: 'Retry rate',
  retry_rate_jump: 'Jump in retry rate',
  error_rate: 'Error rate',
  permanent_error_jump: 'Jump in permanent errors',
  quota_low: 'Quota low',
  quota_exhausted: 'Quota exhausted',
}
const TUNING = { threshold: 'Threshold', window: 'Window', for: 'For', hold: 'Hold', minAttempts: 'Minimum attempts' }

/** `inForce` is the rule as the service completed it: its values show in the fields left empty. */
function DraftForm({ inForce }: { inForce?: RuleView }): VNode {
  const { params } = usePlace()
  const field = (name: string, label: string, placeholder: string): VNode => (
    <Field
      key={`${name}=${params[name]}`}
      label={label}
      name={name}
      defaultValue={params[name]}
      placeholder={placeholder}
    />
  )
  // Each signal has its own units and defaults, so nothing tuned for another one carries over.
  const changeSignal = (signal: string): void =>
    setParams({ ...Object.fromEntries([...Object.keys(TUNING), 'name'].map((key) => [key, undefined])), signal })
  return (
    <Form class="stack tight" onSubmit={(values) => setParams(values)}>
      <div class="form">
        <Choice
          label="Signal"
          value={params.signal ?? 'retry_rate'}
          options={Object.entries(SIGNALS)}
          onChange={changeSignal}
        />
        {Object.entries(TUNING).map(([name, label]) =>
          field(name, label, String(inForce?.[name as keyof typeof TUNING] ?? '')),
        )}
        <Choice
          label="Severity"
          value={params.severity ?? inForce?.severity}
          options={Object.entries({ critical: 'Critical', warning: 'Warning' })}
          onChange={(severity) => setParams({ severity })}
        />
      </div>
      <div class="form">
        {field('name', 'Name', inForce?.name ?? '')}
        {SERIES_KEYS.map((key) => field(key, sentenceCase(key), anyOrNone(params[key])))}
        <Choice
          label="One alert for each"
          value={params.perOperation ?? 'false'}
          options={Object.entries({ false: 'Dependency', true: 'Operation' })}
          onChange={(perOperation) => setParams({ perOperation })}
        />
        <button type="submit" class="primary">
          Run backtest
        </button>
      </div>
    </Form>
  )
}

export function BacktestPage(): VNode {
  const range = useRange({ from: 'now-24h', to: 'now' })
  const body: BacktestRequest = { rule: draftFrom(usePlace().params), ...range }
  const query = useQuery<Backtest>('/rules/backtest', {}, { body, freshForMs: Infinity })
  return (
    <AlertsSection range={range}>
      <Panel
        title="Draft rule"
        hint="The live evaluator replays it over stored history. Nothing is saved and nobody is notified."
      >
        <DraftForm inForce={query.data?.rule} />
      </Panel>
      <Loaded query={query} height={360}>
        {(backtest) => <BacktestResult backtest={backtest} />}
      </Loaded>
    </AlertsSection>
  )
}
