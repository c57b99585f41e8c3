import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Backtest, BacktestRequest, RuleView } from '../../../../alerting/schema.ts'
import { SIGNALS, signalOf } from '../../../../alerting/signals/index.ts'
import { SERIES_KEYS } from '../../../../model/series.ts'
import { Notice } from '../../components/badge.tsx'
import { Choice, Field, Form, FormError, type FormValues } from '../../components/form.tsx'
import { Loaded, Panel } from '../../components/panel.tsx'
import { anyOrNone, sentenceCase } from '../../format/words.ts'
import { setParams, usePageUrl } from '../../state/url.ts'
import { type Query, useQuery } from '../../state/use-query.ts'
import { useRange } from '../../state/view.ts'
import { AlertsSection } from './alerts-section.tsx'
import { BacktestResult } from './backtest-result.tsx'
import { draftFrom } from './draft.ts'

const TUNING = { threshold: 'Threshold', window: 'Window', for: 'For', hold: 'Hold', minAttempts: 'Minimum attempts' }
const LABELS = { ...TUNING, name: 'Name', signal: 'Signal', severity: 'Severity', from: 'The range' }

interface DraftFormProps {
  /** The rule as the service completed it: its values show in the fields left empty. */
  inForce?: RuleView
  /** What has been typed since the last run. */
  edits: FormValues
  onEdit(edits: FormValues): void
}

function DraftForm({ inForce, edits, onEdit }: DraftFormProps): VNode {
  const { params } = usePageUrl()
  const changedOf = (values: FormValues): FormValues =>
    Object.fromEntries(Object.entries(values).filter(([key, value]) => value !== (params[key] || undefined)))
  const run = (changes: FormValues): void => setParams({ ...edits, ...changes })
  const field = (name: string, label: string, placeholder: string): VNode => (
    <Field
      key={`${params.signal} ${name}=${params[name]}`}
      label={label}
      name={name}
      defaultValue={params[name]}
      placeholder={placeholder}
    />
  )
  // Each signal has its own units and defaults, so nothing tuned for another one carries over.
  const forOneSignal = [...Object.keys(TUNING), 'name', 'ignoreNoise', 'severity']
  const changeSignal = (signal: string): void =>
    run({ ...Object.fromEntries(forOneSignal.map((key) => [key, undefined])), signal })
  return (
    <Form
      class="stack tight"
      onInput={(values) => onEdit(changedOf(values))}
      onSubmit={(values) => setParams(changedOf(values))}
    >
      <div class="form">
        <Choice
          label="Signal"
          value={params.signal ?? 'retry_rate'}
          options={SIGNALS.map((signal) => [signal, signalOf(signal).label])}
          onChange={changeSignal}
        />
        {Object.entries(TUNING).map(([name, label]) =>
          field(name, label, String(inForce?.[name as keyof typeof TUNING] ?? '')),
        )}
        <Choice
          label="Severity"
          value={params.severity ?? inForce?.severity}
          options={Object.entries({ critical: 'Critical', warning: 'Warning' })}
          onChange={(severity) => run({ severity })}
        />
      </div>
      <div class="form">
        {field('name', 'Name', inForce?.name ?? '')}
        {SERIES_KEYS.map((key) => field(key, sentenceCase(key), anyOrNone(params[key])))}
        <Choice
          label="One alert for each"
          value={params.perOperation ?? 'false'}
          options={Object.entries({ false: 'Dependency', true: 'Operation' })}
          onChange={(perOperation) => run({ perOperation })}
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
  const body: BacktestRequest = { rule: draftFrom(usePageUrl().params), ...range }
  const query = useQuery<Backtest>('/rules/backtest', {}, { body, freshForMs: Infinity })
  const asked = JSON.stringify(body.rule)
  const [typed, setTyped] = useState({ since: asked, edits: {} as FormValues })
  if (typed.since !== asked) setTyped({ since: asked, edits: {} })
  const edits = typed.since === asked ? typed.edits : {}
  // A result, and above all its YAML, is shown only beside the form that it answers.
  const answer: Query<Backtest> = query.loading ? { loading: true } : query
  const result = (): VNode => {
    if (Object.keys(edits).length > 0)
      return <Notice>The draft has changed. Run the backtest to see its result.</Notice>
    if (answer.error?.status === 400) return <FormError message={answer.error.message} labels={LABELS} />
    return (
      <Loaded query={answer} height={360}>
        {(backtest) => <BacktestResult backtest={backtest} />}
      </Loaded>
    )
  }
  return (
    <AlertsSection range={range}>
      <Panel
        title="Draft rule"
        hint="The live evaluator replays it over stored history. Nothing is saved and nobody is notified."
      >
        <DraftForm
          inForce={answer.data?.rule}
          edits={edits}
          onEdit={(next) => setTyped({ since: asked, edits: next })}
        />
      </Panel>
      {result()}
    </AlertsSection>
  )
}
