import type { VNode } from 'preact'
import { CopyButton } from './copy.tsx'

/** Sets what stands between backticks as code, each piece with a button that copies it. Words alone are copied whole. */
export function Advice({ text }: { text: string }): VNode {
  const parts = text.split(/`([^`]+)`/)
  const settings = parts.filter((_, index) => index % 2)
  return (
    <div class="advice stack tight">
      <p>{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</p>
      <div class="row">
        {settings.length === 0 && <CopyButton text={text} label="Copy advice" />}
        {settings.map((code, index) => (
          <CopyButton
            key={index}
            text={code}
            label={settings.length > 1 ? `Copy setting ${index + 1}` : 'Copy setting'}
          />
        ))}
      </div>
    </div>
  )
}
