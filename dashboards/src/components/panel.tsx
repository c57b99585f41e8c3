import type { ComponentChildren, VNode } from 'preact'
import { useId } from 'preact/hooks'
import { refreshNow } from '../state/refresh.ts'
import type { Query } from '../state/use-query.ts'
import { Notice } from './badge.tsx'
import { Time } from './time.tsx'

interface PanelProps {
  title: string
  hint?: ComponentChildren
  actions?: ComponentChildren
  children: ComponentChildren
}

export function Panel({ title, hint, actions, children }: PanelProps): VNode {
  const id = useId()
  return (
    <section class="panel" aria-labelledby={id}>
      <div class="panel-head">
        <div>
          <h2 id={id}>{title}</h2>
          {hint && <p class="hint">{hint}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </section>
  )
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>
}

interface LoadedProps<T> {
  query: Query<T>
  /** The room to keep while loading, in pixels, so that the page does not jump. */
  height?: number
  children(data: T): ComponentChildren
}

/** Shows a query's answer, and says so when it is missing, late or out of date. */
export function Loaded<T>({ query, height = 96, children }: LoadedProps<T>): VNode {
  const { data, error, loading, loadedAt, stale } = query
  return (
    <div class="loaded" aria-busy={loading}>
      {loading && data !== undefined && <p class="previous-answer">Loading. This is still the previous selection.</p>}
      {stale && !error && loadedAt !== undefined && (
        <Notice tone="warning">
          The service is slow to answer. This is as of <Time at={loadedAt} clock />.
        </Notice>
      )}
      {error && (
        <Notice tone={data === undefined ? 'critical' : 'warning'}>
          {error.message}{' '}
          {loadedAt !== undefined && (
            <>
              This is as of <Time at={loadedAt} clock />.{' '}
            </>
          )}
          {(error.status === 0 || error.status >= 429) && (
            <button type="button" class="link" onClick={refreshNow}>
              Try again
            </button>
          )}
        </Notice>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <div class="skeleton" style={{ height: `${height}px` }}>
          Loading…
        </div>
      )}
    </div>
  )
}
