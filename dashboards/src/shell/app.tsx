import type { ComponentChildren, VNode } from 'preact'
import { useErrorBoundary } from 'preact/hooks'
import type { AlertList, RuleList } from '../../../alerting/schema.ts'
import type { Status } from '../../../analytics/status/schema.ts'
import type { Session } from '../../../api/access/schema.ts'
import type { Settings } from '../../../api/routes/settings.ts'
import { formatBytes } from '../../../model/numbers.ts'
import { Notice } from '../components/badge.tsx'
import { Loaded } from '../components/panel.tsx'
import { localZoneText, zoneName } from '../format/time.ts'
import { callApi, needsSignIn } from '../state/api.ts'
import { ServiceContext } from '../state/service.ts'
import { useStore } from '../state/store.ts'
import { link, usePageUrl } from '../state/url.ts'
import { useAction } from '../state/use-action.ts'
import { useQuery } from '../state/use-query.ts'
import { useZone } from '../state/view.ts'
import { pageFor } from './routes.tsx'
import { SignIn } from './sign-in.tsx'
import { TopBar } from './top-bar.tsx'
import { Warnings } from './warnings.tsx'

function Guarded({ children }: { children: ComponentChildren }): ComponentChildren {
  const [error] = useErrorBoundary((caught) => console.error(caught))
  return error ? (
    <Notice tone="critical">This page could not be drawn: {String(error)}. Reload it to try again.</Notice>
  ) : (
    children
  )
}

function Dashboard({ session }: { session: Session }): VNode {
  const pageUrl = usePageUrl()
  const zone = useZone()
  const status = useQuery<Status>('/status')
  const settings = useQuery<Settings>('/settings', {}, { freshForMs: 60_000 })
  const firing = useQuery<AlertList>('/alerts', { state: 'firing' })
  const rules = useQuery<RuleList>('/rules')
  const action = useAction()
  const signOut = (): unknown =>
    action.run(async () => {
      await callApi('/session', { method: 'DELETE' })
      needsSignIn.set(true)
    })
  // Only the status tells whether the first page is the overview or the welcome.
  const undecided = (status.loading || settings.loading) && pageUrl.path === '/'
  return (
    <ServiceContext.Provider
      value={{ readOnly: session.readOnly, status: status.data, settings: settings.data, rules: rules.data }}
    >
      <TopBar firing={firing.data?.alerts.length ?? 0} onSignOut={session.required ? signOut : undefined} />
      <main id="main" class="stack" tabIndex={-1}>
        {action.error && <Notice tone="critical">You are still signed in. {action.error}</Notice>}
        {status.error?.status === 0 && (
          <Notice tone="critical">{status.error.message} What this page shows may no longer be true.</Notice>
        )}
        <Warnings warnings={status.data?.warnings} />
        <Guarded key={pageUrl.path}>
          {undecided ? <Loaded query={status}>{() => null}</Loaded> : pageFor(pageUrl, status.data?.hasData ?? true)}
        </Guarded>
      </main>
      <footer class="row spaced hint">
        <span>Times are in {zoneName(zone) === 'UTC' ? 'UTC' : localZoneText()}</span>
        {session.readOnly && <span>Read-only</span>}
        {status.data && <span>Retrylens {status.data.version}</span>}
        <a href={link('/status')}>Status{status.data && `: ${formatBytes(status.data.disk.usedBytes)} stored`}</a>
        <a href="/openapi.json" target="_blank" rel="noopener">
          API
        </a>
      </footer>
    </ServiceContext.Provider>
  )
}

export function App(): VNode {
  const session = useQuery<Session>('/session', {}, { freshForMs: Infinity })
  const refused = useStore(needsSignIn)
  if (refused || session.data?.signedIn === false) return <SignIn />
  if (session.data) return <Dashboard session={session.data} />
  return (
    <main class="stack sign-in">
      <Loaded query={session}>{() => null}</Loaded>
    </main>
  )
}
