import type { ComponentChildren, InputHTMLAttributes, VNode } from 'preact'
import { Notice } from './badge.tsx'

type FieldProps = { label: string; wide?: boolean } & InputHTMLAttributes<HTMLInputElement>

export function Field({ label, wide, ...input }: FieldProps): VNode {
  return (
    <label class={wide ? 'field wide' : 'field'}>
      <span>{label}</span>
      <input autocomplete="off" spellcheck={false} {...input} />
    </label>
  )
}

interface ChoiceProps {
  label: string
  name?: string
  value?: string
  /** Values and their labels. */
  options: [string, string][]
  onChange?(value: string): void
}

export function Choice({ label, name, value, options, onChange }: ChoiceProps): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      <select name={name} value={value} onChange={(event) => onChange?.(event.currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  )
}

/** A form's fields, trimmed. Those left empty are absent. */
export type FormValues = Record<string, string | undefined>

interface FormProps {
  class?: string
  onSubmit(values: FormValues, form: HTMLFormElement): void
  onInput?(values: FormValues): void
  children: ComponentChildren
}

function valuesOf(form: HTMLFormElement): FormValues {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim() || undefined]))
}

export function Form({ class: className = 'form', onSubmit, onInput, children }: FormProps): VNode {
  return (
    <form
      class={className}
      onInput={(event) => onInput?.(valuesOf(event.currentTarget))}
      onSubmit={(event) => {
        event.preventDefault()
        onSubmit(valuesOf(event.currentTarget), event.currentTarget)
      }}
    >
      {children}
    </form>
  )
}

/** The service's refusal of a form. It begins with the API's name for the field, which `labels` turns into the form's. */
export function FormError({ message, labels }: { message: string; labels: Record<string, string> }): VNode {
  const [, name = '', rest = ''] = /^(?:\w+\.)?(\w+):? (.*)$/s.exec(message) ?? []
  const label = Object.hasOwn(labels, name) ? labels[name] : undefined
  const isSentence = /^[A-Z]/.test(rest)
  const text = label === undefined ? message : isSentence ? rest : `${label} ${rest}`
  return <Notice tone="critical">{text.replace(/\.?$/, '.')}</Notice>
}
