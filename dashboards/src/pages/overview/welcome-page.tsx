import type { VNode } from 'preact'
import { Notice } from '../../components/badge.tsx'
import { CodeBlock } from '../../components/copy.tsx'
import { Panel } from '../../components/panel.tsx'
import { Page } from '../../shell/page.tsx'
import { useService } from '../../state/service.ts'

const INSTALL = `# in the Retrylens checkout
npm pack --workspace sdk
# in your application
npm install path/to/retrylens-sdk-*.tgz`

function inCode(endpoint: string): string {
  return `import { retry } from '@retrylens/sdk'
import { start } from '@retrylens/sdk/node'

start({ serviceName: 'checkout', endpoint: '${endpoint}' })

await retry(() => loadOrder(id), { operation: 'load', dependency: 'db', idempotent: true })`
}

export function WelcomePage(): VNode {
  const collects = useService().settings?.collects ?? true
  const endpoint = collects ? location.origin : 'http://YOUR-COLLECTOR:4318'
  return (
    <Page title="Connect your first application">
      <div class="stack narrow">
        <Notice icon="clock">
          No attempt has arrived yet. This page turns into the overview when the first one does.
        </Notice>
        {!collects && (
          <Notice tone="warning">
            This address serves the dashboard and takes no spans. In place of YOUR-COLLECTOR, use the address of the
            process that runs with <code>--roles collector</code>. With the Compose file, that is the service named{' '}
            <code>collector</code>: <code>docker compose port collector 4318</code> prints its address.
          </Notice>
        )}
        <Panel title="1. Install the SDK">
          <CodeBlock text={INSTALL} />
        </Panel>
        <Panel
          title="2. Start the application with it"
          hint="Its HTTP requests and retry libraries are watched, with no change to the code."
        >
          <CodeBlock
            text={`OTEL_SERVICE_NAME=checkout RETRYLENS_ENDPOINT=${endpoint} \\\n  node --import @retrylens/sdk/register app.js`}
          />
          <p class="hint">
            If this service has an ingest token, set <code>RETRYLENS_INGEST_TOKEN</code> too.
          </p>
        </Panel>
        <Panel title="Or let the SDK do the retrying">
          <CodeBlock text={inCode(endpoint)} />
        </Panel>
        <Panel title="Or from any other language">
          <p>
            Send one OpenTelemetry span for each attempt, with the attribute <code>retry.attempt</code> counting from 1,
            to <code>{endpoint}/v1/traces</code>. To look around first, run <code>retrylens demo</code>.
          </p>
        </Panel>
      </div>
    </Page>
  )
}
