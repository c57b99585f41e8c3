import type { VNode } from 'preact'
import { AlertsPage } from '../pages/alerts/alerts-page.tsx'
import { BacktestPage } from '../pages/alerts/backtest-page.tsx'
import { RulesPage } from '../pages/alerts/rules-page.tsx'
import { SilencesPage } from '../pages/alerts/silences-page.tsx'
import { ComparePage } from '../pages/compare/compare-page.tsx'
import { FindingsPage } from '../pages/findings/findings-page.tsx'
import { IncidentPage } from '../pages/incidents/incident-page.tsx'
import { IncidentsPage } from '../pages/incidents/incidents-page.tsx'
import { TimelinePage } from '../pages/incidents/timeline-page.tsx'
import { MapPage } from '../pages/map/map-page.tsx'
import { OverviewPage } from '../pages/overview/overview-page.tsx'
import { WelcomePage } from '../pages/overview/welcome-page.tsx'
import { SequenceListPage } from '../pages/sequences/list-page.tsx'
import { LookupPage } from '../pages/sequences/lookup-page.tsx'
import { SeriesPage } from '../pages/series/series-page.tsx'
import { StatusPage } from '../pages/status/status-page.tsx'
import type { PageUrl } from '../state/url.ts'
import { filterOf } from '../state/view.ts'
import { NotFoundPage } from './page.tsx'

const PAGES: Record<string, () => VNode> = {
  '/': OverviewPage,
  '/map': MapPage,
  '/sequences': SequenceListPage,
  '/incidents': IncidentsPage,
  '/timeline': TimelinePage,
  '/alerts': AlertsPage,
  '/alerts/silences': SilencesPage,
  '/alerts/rules': RulesPage,
  '/alerts/backtest': BacktestPage,
  '/findings': FindingsPage,
  '/compare': ComparePage,
  '/status': StatusPage,
}

/** A page about one thing is keyed by it, so that another's data never shows under its heading. */
export function pageFor({ path, params }: PageUrl, hasData: boolean): VNode {
  const incident = /^\/incidents\/([^/]+)$/.exec(path)?.[1]
  if (incident) return <IncidentPage key={incident} id={incident} />
  if (path === '/sequences' && params.id) return <LookupPage key={params.id} id={params.id} />
  if (path === '/series') return <SeriesPage key={JSON.stringify(filterOf(params))} />
  if (path === '/' && !hasData) return <WelcomePage />
  const Found = PAGES[path] ?? NotFoundPage
  return <Found />
}
