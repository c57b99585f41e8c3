import type { VNode } from 'preact'

/** Sets what stands between backticks as code. */
export function Advice({ text }: { text: string }): VNode {
  return <p class="advice">{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</p>
}
