import type { ComponentChildren, VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import { Notice } from '../components/badge.tsx'
import { Time } from '../components/time.tsx'
import { parseTime, type Range } from '../state/range.ts'
import { useService } from '../state/service.ts'
import { link } from '../state/url.ts'
import { TimePicker, ZoneAndRefresh } from './time-picker.tsx'

interface PageProps {
  title: string
  /** Shown in place of `title`, which still names the tab. */
  heading?: ComponentChildren
  parent?: { label: string; href: string }
  subtitle?: ComponentChildren
  /** Pages that cover a stretch of time get the time picker. */
  range?: Range
  /** The page shows single attempts, which are kept for less long than rates. */
  readsAttempts?: boolean
  actions?: ComponentChildren
  children: ComponentChildren
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Retrylens`
  }, [title])
}

function AttemptsReach({ range }: { range: Range }): VNode | null {
  const from = useService().status?.attemptsFrom
  if (!from || parseTime(range.from, 'utc') >= Date.parse(from)) return null
  return (
    <Notice tone="warning">
      Single attempts are only kept from <Time at={from} />. Before that, this page has no calls, errors, findings or
      versions to show. Rates reach further back.
    </Notice>
  )
}

export function Page({ title, heading, parent, subtitle, range, readsAttempts, actions, children }: PageProps): VNode {
  useTitle(title)
  return (
    <>
      <div class="page-head">
        <div class="page-title">
          {parent && (
            <a class="crumb" href={parent.href}>
              {parent.label}
            </a>
          )}
          <h1>{heading ?? title}</h1>
          {subtitle && <div class="subtitle">{subtitle}</div>}
        </div>
        <div class="row">
          {actions}
          {range && <TimePicker range={range} />}
          <ZoneAndRefresh />
        </div>
      </div>
      {range && readsAttempts && <AttemptsReach range={range} />}
      {children}
    </>
  )
}

export function NotFoundPage(): VNode {
  return (
    <Page title="No such page">
      <p>
        Nothing lives at this address. <a href={link('/')}>Go to the overview</a>.
      </p>
    </Page>
  )
}
