import type { VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import { Form } from '../components/form.tsx'
import { Icon } from '../components/icon.tsx'
import { idToFind } from '../pages/sequences/ids.ts'
import { sequenceLink } from '../state/links.ts'
import { navigate } from '../state/url.ts'
import { isTyping } from './shortcuts.tsx'

function find(text = ''): void {
  const id = idToFind(text)
  if (id) navigate(sequenceLink(id))
}

export function FindBox(): VNode {
  useEffect(() => {
    const onPaste = (event: ClipboardEvent): void => {
      if (!isTyping(event)) find(event.clipboardData?.getData('text'))
    }
    addEventListener('paste', onPaste)
    return () => removeEventListener('paste', onPaste)
  }, [])
  return (
    <Form
      class="find"
      onSubmit={({ id }, form) => {
        form.reset()
        find(id)
      }}
    >
      <Icon name="search" />
      <input
        type="search"
        name="id"
        aria-label="Find a correlation or trace ID"
        aria-keyshortcuts="/"
        placeholder="Correlation or trace ID"
        autocomplete="off"
        spellcheck={false}
      />
    </Form>
  )
}
