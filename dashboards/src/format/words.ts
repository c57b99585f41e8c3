import { shownName } from '../../../model/words.ts'

/** `retry_rate` as `Retry rate`, for names that need no more explaining than that. */
export function sentenceCase(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ')
}

/** What an empty field matches: everything, unless a link asked for the series that lack this name. */
export function anyOrNone(asked: string | undefined): string {
  return asked === '' ? shownName('') : 'Any'
}

const STOP_REASONS: Record<string, [label: string, explanation: string]> = {
  permanent: ['Permanent error', 'The error was permanent, so another attempt would have failed too.'],
  not_idempotent: ['Unsafe to repeat', 'The operation is not idempotent, and the attempt may have been applied.'],
  max_attempts: ['Out of attempts', 'It had used every attempt that its policy allows.'],
  time_budget: ['Out of time', 'Another attempt would not have fitted in its time budget.'],
  quota: ['Quota exhausted', 'The retry quota was empty, so the dependency was spared another attempt.'],
  nested: ['Nested retry', 'Another layer retries this call, so this one did not.'],
  aborted: ['Aborted', 'The caller cancelled it.'],
  unknown: ['Reason unknown', 'The retry code did not say why.'],
}

export function stopReasonLabel(reason: string): string {
  return STOP_REASONS[reason]?.[0] ?? sentenceCase(reason)
}

export function stopReasonExplanation(reason: string): string | undefined {
  return STOP_REASONS[reason]?.[1]
}
