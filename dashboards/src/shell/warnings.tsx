import type { VNode } from 'preact'
import type { Status } from '../../../analytics/status/schema.ts'
import { Notice } from '../components/badge.tsx'
import { Time } from '../components/time.tsx'
import { isBlind, useService } from '../state/service.ts'
import { link, usePageUrl } from '../state/url.ts'

const SHOWN_ON_EVERY_PAGE = 2

/** What is wrong with Retrylens itself goes above every page, since it changes what the page can be trusted for. */
export function Warnings({ warnings = [] }: { warnings?: Status['warnings'] }): VNode {
  const service = useService()
  const { evaluator, channels = [] } = service.rules ?? {}
  const onStatusPage = usePageUrl().path === '/status'
  const failing = channels.filter((channel) => channel.lastError !== null && channel.pending > 0)
  const dropping = channels.filter((channel) => channel.dropped > 0)
  const shown = onStatusPage ? warnings : warnings.slice(0, SHOWN_ON_EVERY_PAGE)
  return (
    <>
      {evaluator && isBlind(service) && (
        <Notice tone="critical">
          Rules are not being evaluated, so alerts neither fire nor resolve. {evaluator.lastError}{' '}
          {evaluator.lastSuccessAt && (
            <>
              The last success was at <Time at={evaluator.lastSuccessAt} />.
            </>
          )}
        </Notice>
      )}
      {evaluator?.configError && (
        <Notice tone="warning">
          The configuration was not reloaded, and the one before is in force: {evaluator.configError}
        </Notice>
      )}
      {failing.length > 0 && (
        <Notice tone="warning">
          Notifications are not reaching {failing.map((channel) => channel.name).join(', ')}.{' '}
          <a href={link('/alerts/rules')}>See the channels</a>
        </Notice>
      )}
      {dropping.length > 0 && (
        <Notice tone="warning">
          In the last 24 hours, notifications to {dropping.map((channel) => channel.name).join(', ')} were given up.{' '}
          <a href={link('/alerts/rules')}>See why</a>
        </Notice>
      )}
      {shown.map(({ kind, text }) => (
        <Notice key={text} tone={kind === 'disk' ? 'critical' : 'warning'}>
          {text} {!onStatusPage && <a href={link('/status')}>See the status</a>}
        </Notice>
      ))}
    </>
  )
}
