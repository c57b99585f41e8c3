import type { VNode } from 'preact'
import { type Named, shownName } from '../../../model/words.ts'
import { link } from '../state/url.ts'
import { filterOf } from '../state/view.ts'
import { Icon } from './icon.tsx'

export function EdgeName({ of }: { of: Named }): VNode {
  return (
    <span class="series-name">
      <bdi>{shownName(of.service)}</bdi>
      <Icon name="arrow" />
      <span class="spoken"> calling </span>
      <bdi>{shownName(of.dependency)}</bdi>
    </span>
  )
}

export function SeriesLink({ of, range }: { of: Named; range?: { from: string; to: string } }): VNode {
  const rest = [of.operation, of.environment].filter(Boolean).join(' · ')
  return (
    <a href={link('/series', { ...filterOf(of), ...range })}>
      <EdgeName of={of} /> {rest && <bdi class="hint">{rest}</bdi>}
    </a>
  )
}
