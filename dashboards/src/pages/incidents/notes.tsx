import type { VNode } from 'preact'
import type { Incident, NewNote } from '../../../../analytics/incidents/schema.ts'
import { Notice } from '../../components/badge.tsx'
import { Field, Form, type FormValues } from '../../components/form.tsx'
import { IconButton } from '../../components/icon.tsx'
import { Empty, Panel } from '../../components/panel.tsx'
import { Time } from '../../components/time.tsx'
import { zoneName } from '../../format/time.ts'
import { callApi } from '../../state/api.ts'
import { parseTime, TIME_EXAMPLES } from '../../state/range.ts'
import { useService } from '../../state/service.ts'
import { useAction } from '../../state/use-action.ts'
import { useZone } from '../../state/view.ts'

export function Notes({ incident }: { incident: Incident }): VNode {
  const action = useAction()
  const zone = useZone()
  const { readOnly } = useService()
  const path = `/incidents/${encodeURIComponent(incident.id)}/notes`
  const add = ({ text = '', author, time }: FormValues, form: HTMLFormElement): void =>
    void action.run(async () => {
      const at = time === undefined ? undefined : parseTime(time, zone)
      if (Number.isNaN(at)) throw new Error(`When is not a time. ${TIME_EXAMPLES}`)
      const body: NewNote = { text, author, time: at === undefined ? undefined : new Date(at).toISOString() }
      await callApi(path, { method: 'POST', body })
      form.reset()
    })
  const remove = (id: string): void => {
    if (!confirm('Delete this note for everyone?')) return
    void action.run(() => callApi(`${path}/${encodeURIComponent(id)}`, { method: 'DELETE' }))
  }
  return (
    <Panel title="Notes" hint="They go on the timeline and into the report.">
      {incident.notes.length > 0 && (
        <ul class="items">
          {incident.notes.map((note) => (
            <li key={note.id} class="item">
              <div class="item-text">
                <p class="note">{note.text}</p>
                <p class="hint">
                  {note.author && `${note.author} · `}
                  <Time at={note.time} />
                </p>
              </div>
              {!readOnly && <IconButton icon="cross" label="Delete note" onClick={() => remove(note.id)} />}
            </li>
          ))}
        </ul>
      )}
      {readOnly && incident.notes.length === 0 && <Empty>Nobody has added a note.</Empty>}
      {!readOnly && (
        <Form class="stack tight" onSubmit={add}>
          <label class="field">
            <span>What did you see or do?</span>
            <textarea name="text" rows={2} required maxLength={4000} />
          </label>
          <div class="form">
            <Field label="Your name" name="author" maxLength={200} />
            <Field label={`When (${zoneName(zone)})`} name="time" placeholder="now" />
            <button type="submit" disabled={action.busy}>
              Add note
            </button>
          </div>
        </Form>
      )}
      {action.error && <Notice tone="critical">{action.error}</Notice>}
    </Panel>
  )
}
