import type { ComponentChildren, VNode } from 'preact'
import { sentenceCase } from '../format/words.ts'
import { Icon, type IconName } from './icon.tsx'

export type Tone = 'good' | 'warning' | 'critical' | 'info' | 'neutral'

const ICONS: Partial<Record<Tone, IconName>> = { good: 'check', warning: 'warning', critical: 'critical', info: 'info' }

interface ToneProps {
  tone?: Tone
  icon?: IconName
  children: ComponentChildren
}

export function Badge({ tone = 'neutral', icon = ICONS[tone], children }: ToneProps): VNode {
  return (
    <span class={`badge ${tone}`}>
      {icon && <Icon name={icon} />}
      {children}
    </span>
  )
}

export function Notice({ tone = 'info', icon = ICONS[tone], children }: ToneProps): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'critical' ? 'alert' : 'status'}>
      {icon && <Icon name={icon} />}
      <div>{children}</div>
    </div>
  )
}

export function SeverityBadge({ severity }: { severity: 'critical' | 'warning' | 'info' }): VNode {
  return <Badge tone={severity}>{sentenceCase(severity)}</Badge>
}
