import type { ComponentChildren, VNode } from 'preact'
import { Page } from '../../shell/page.tsx'
import type { Range } from '../../state/range.ts'
import { sectionLink, usePageUrl } from '../../state/url.ts'

const TABS = {
  '/alerts': 'Alerts',
  '/alerts/silences': 'Silences',
  '/alerts/rules': 'Rules',
  '/alerts/backtest': 'Backtest',
}

export function AlertsSection({ range, children }: { range?: Range; children: ComponentChildren }): VNode {
  const { path } = usePageUrl()
  return (
    <Page title={TABS[path as keyof typeof TABS] ?? 'Alerts'} heading="Alerting" range={range}>
      <nav class="tabs" aria-label="Alerting">
        {Object.entries(TABS).map(([href, label]) => (
          <a key={href} href={sectionLink(href)} aria-current={href === path ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {children}
    </Page>
  )
}
