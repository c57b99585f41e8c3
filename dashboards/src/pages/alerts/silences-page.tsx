import type { VNode } from 'preact'
import type { NewSilence, Silence, SilenceList } from '../../../../alerting/schema.ts'
import { countOf } from '../../../../model/numbers.ts'
import { SERIES_KEYS } from '../../../../model/series.ts'
import { shownName } from '../../../../model/words.ts'
import { Badge, Notice } from '../../components/badge.tsx'
import { Field, Form, FormError, type FormValues } from '../../components/form.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { usePage } from '../../components/table.tsx'
import { Time } from '../../components/time.tsx'
import { anyOrNone, sentenceCase } from '../../format/words.ts'
import { callApi } from '../../state/api.ts'
import { useService } from '../../state/service.ts'
import { link, navigate, usePageUrl } from '../../state/url.ts'
import { useAction } from '../../state/use-action.ts'
import { useQuery } from '../../state/use-query.ts'
import { AlertsSection } from './alerts-section.tsx'

const MATCHERS = ['rule', ...SERIES_KEYS]
const LABELS = {
  ...Object.fromEntries([...MATCHERS, 'matchers', 'duration'].map((key) => [key, sentenceCase(key)])),
  comment: 'Reason',
  createdBy: 'Your name',
}

function NewSilenceForm(): VNode {
  const { params } = usePageUrl()
  const action = useAction()
  const create = ({ comment = '', createdBy, duration, ...typed }: FormValues, form: HTMLFormElement): void =>
    void action.run(async () => {
      // An alert on a series without some name must not silence the series that have one.
      const matchers = Object.fromEntries(
        MATCHERS.map((key) => [key, typed[key] ?? (params[key] === '' ? '' : undefined)]),
      )
      await callApi('/silences', {
        method: 'POST',
        body: { matchers, comment, createdBy, duration } satisfies NewSilence,
      })
      form.reset()
      navigate(link('/alerts/silences'), 'replace')
    })
  return (
    <Panel
      title="New silence"
      hint="Alerts that match every field filled in still show here, but notify nobody. In a name, * stands for any text."
    >
      <Form class="stack tight" onSubmit={create}>
        <div class="form">
          {MATCHERS.map((key) => (
            <Field
              key={`${key}=${params[key]}`}
              label={sentenceCase(key)}
              name={key}
              defaultValue={params[key]}
              placeholder={anyOrNone(params[key])}
            />
          ))}
        </div>
        <div class="form">
          <Field label="Duration" name="duration" defaultValue="2h" required />
          <Field wide label="Reason" name="comment" required maxLength={2000} />
          <Field label="Your name" name="createdBy" maxLength={200} />
          <button type="submit" class="primary" disabled={action.busy}>
            Create silence
          </button>
        </div>
      </Form>
      {action.error && <FormError message={action.error} labels={LABELS} />}
    </Panel>
  )
}

function SilenceItem({ silence }: { silence: Silence }): VNode {
  const action = useAction()
  const { readOnly } = useService()
  const active = silence.state === 'active'
  const end = (): unknown =>
    action.run(() => callApi(`/silences/${encodeURIComponent(silence.id)}`, { method: 'DELETE' }))
  return (
    <li class="item">
      <Badge tone={active ? 'info' : 'neutral'} icon={active ? 'muted' : 'clock'}>
        {sentenceCase(silence.state)}
      </Badge>
      <div class="item-text">
        <p class="item-title">{silence.comment}</p>
        <p class="row">
          {Object.entries(silence.matchers).map(([key, value]) => (
            <code key={key}>{`${key} = ${shownName(value)}`}</code>
          ))}
        </p>
        {active && <p class="hint">It covers {countOf(silence.matches, 'open alert')}.</p>}
        {silence.hint && <Notice tone="warning">{silence.hint}</Notice>}
      </div>
      <span class="hint">
        {silence.createdBy && `${silence.createdBy} · `}
        {active ? 'until' : 'ended'} <Time at={silence.endsAt} />
      </span>
      {active && !readOnly && (
        <button type="button" disabled={action.busy} onClick={end}>
          End now
        </button>
      )}
      {action.error && <Notice tone="critical">{action.error}</Notice>}
    </li>
  )
}

export function SilencesPage(): VNode {
  const query = useQuery<SilenceList>('/silences')
  const { shown, pager } = usePage(query.data?.silences ?? [])
  return (
    <AlertsSection>
      {!useService().readOnly && <NewSilenceForm />}
      <Panel title="Silences">
        <Loaded query={query}>
          {() =>
            shown.length === 0 ? (
              <Empty>Nothing is silenced.</Empty>
            ) : (
              <ul class="items">
                {shown.map((silence) => (
                  <SilenceItem key={silence.id} silence={silence} />
                ))}
              </ul>
            )
          }
        </Loaded>
        {pager}
      </Panel>
    </AlertsSection>
  )
}
