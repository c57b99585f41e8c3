import { countOf, formatDuration } from './numbers.ts'

/** A series, or a service's calls to a dependency. */
export interface Named {
  environment?: string
  service: string
  dependency: string
  operation?: string | null
}

/** Series may lack any of their names. */
export function shownName(name: string): string {
  return name || '(none)'
}

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u

/** Two right-to-left names would swap sides of the arrow between them. Left-to-right marks around each hold them. */
function keptInOrder(name: string): string {
  return RIGHT_TO_LEFT.test(name) ? `\u200e${name}\u200e` : name
}

export function seriesText({ service, dependency, operation }: Named): string {
  return `${keptInOrder(shownName(service))} → ${keptInOrder(shownName(dependency))}${operation ? ` · ${operation}` : ''}`
}

/** For use in a sentence. */
export function dependencyName(dependency: string): string {
  return dependency || 'an unnamed dependency'
}

/** Such as `checkout → payments`. */
export function edgeName({ service, dependency }: Named): string {
  return `${keptInOrder(service)} → ${keptInOrder(dependencyName(dependency))}`
}

export function inEnvironment(environment: string): string {
  return environment === '' ? '' : ` in ${environment}`
}

/** The first few, and how many more there are. */
export function listOf(names: readonly string[], most = 3): string {
  const shown = names.length > most ? [...names.slice(0, most), `${names.length - most} more`] : names
  return new Intl.ListFormat('en-GB').format(shown)
}

/** Cuts between characters, never inside one. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, '')}…`
}

/** Such as `2026-03-01 12:00:05 UTC`. */
export function utc(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`
}

interface Failure {
  statusCode?: number | null
  errorType?: string | null
  errorMessage?: string | null
}

/** Such as `HTTP 503: Service Unavailable`; empty if nothing is known. */
export function errorText({ statusCode, errorType, errorMessage }: Failure): string {
  // The type of an HTTP error is usually its status code again, and a message often repeats both.
  const names = [statusCode && `HTTP ${statusCode}`, errorType !== `${statusCode}` && errorType]
  const untold = names.filter((name) => name && !errorMessage?.includes(name))
  return [untold.join(' '), errorMessage].filter(Boolean).join(': ')
}

/** Such as `With 2 attempts and a budget of 5 s`. */
export function policyText(limits: { maxAttempts?: number | null; timeBudgetMs?: number | null }): string {
  const { maxAttempts, timeBudgetMs } = limits
  const parts = [
    maxAttempts && countOf(maxAttempts, 'attempt'),
    timeBudgetMs && `a budget of ${formatDuration(timeBudgetMs)}`,
  ]
  return `With ${parts.filter(Boolean).join(' and ')}`
}
