import type { VNode } from 'preact'
import type { Sequences } from '../../../../analytics/sequences/schema.ts'
import type { Params } from '../../state/query-string.ts'
import { FIRST_PAGE, linkHere } from '../../state/url.ts'

interface CursorPagerProps {
  page: Sequences
  labels: [first: string, previous: string, next: string]
}

export function CursorPager({ page: { previousCursor, nextCursor }, labels }: CursorPagerProps): VNode | null {
  if (!previousCursor && !nextCursor) return null
  const [first, previous, next] = labels
  const turn = (label: string, params: Params): VNode => (
    <a
      class="button"
      href={linkHere({
        ...FIRST_PAGE,
        zoom: undefined,
        open: undefined,
        call: undefined,
        attempt: undefined,
        ...params,
      })}
    >
      {label}
    </a>
  )
  return (
    <div class="pager">
      {previousCursor && turn(first, {})}
      {previousCursor && turn(previous, { before: previousCursor })}
      {nextCursor && turn(next, { cursor: nextCursor })}
    </div>
  )
}
