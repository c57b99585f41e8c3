import type { VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { IconButton } from '../components/icon.tsx'
import { refreshNow } from '../state/refresh.ts'
import { navigate, sectionLink } from '../state/url.ts'

const PAGES: Record<string, string> = { o: '/', s: '/sequences', i: '/incidents', a: '/alerts', f: '/findings' }

const HELP = {
  '/': 'Find a correlation or trace ID. Pasting one anywhere does the same',
  'g o': 'Go to the overview; also g s, g i, g a and g f for the other sections',
  t: 'Change the time range',
  r: 'Refresh',
  '← →': 'In a chart: read each point. Enter zooms in there',
  '↑ ↓': 'In a waterfall: move between rows. Enter opens one',
  '?': 'Show this list',
}

export function isTyping({ target }: Event): boolean {
  return target instanceof Element && target.matches('input, textarea, select')
}

export function Shortcuts(): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const showHelp = (): void => dialog.current?.showModal()
  useEffect(() => {
    const byShortcut = (key: string): HTMLElement | null => document.querySelector(`[aria-keyshortcuts="${key}"]`)
    const actions: Record<string, () => void> = {
      '/': () => byShortcut('/')?.focus(),
      t: () => {
        byShortcut('t')?.focus()
        byShortcut('t')?.click()
      },
      r: refreshNow,
      '?': showHelp,
    }
    let previous = ''
    const onKeyDown = (event: KeyboardEvent): void => {
      if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return
      const page = previous === 'g' && PAGES[event.key]
      const action = page ? () => navigate(sectionLink(page)) : actions[event.key]
      previous = event.key
      if (!action) return
      event.preventDefault()
      action()
    }
    addEventListener('keydown', onKeyDown)
    return () => removeEventListener('keydown', onKeyDown)
  }, [])
  return (
    <>
      <IconButton icon="help" label="Keyboard shortcuts" onClick={showHelp} />
      <dialog ref={dialog} aria-labelledby="shortcuts-title">
        <form method="dialog" class="stack">
          <h2 id="shortcuts-title">Keyboard shortcuts</h2>
          <dl class="keys">
            {Object.entries(HELP).map(([keys, meaning]) => (
              <div key={keys}>
                <dt>
                  <kbd>{keys}</kbd>
                </dt>
                <dd>{meaning}</dd>
              </div>
            ))}
          </dl>
          <button type="submit">Close</button>
        </form>
      </dialog>
    </>
  )
}
