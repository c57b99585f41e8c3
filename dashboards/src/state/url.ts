import { type Params, withQuery } from './query-string.ts'
import { createStore, useStore } from './store.ts'

export interface PageUrl {
  path: string
  params: Record<string, string | undefined>
}

/** These follow the user from page to page. */
const CARRIED = ['from', 'to', 'tz', 'refresh']

/** A change of what is listed starts the list again. */
export const FIRST_PAGE: Params = { page: undefined, cursor: undefined, before: undefined }

function readPageUrl(): PageUrl {
  return {
    path: location.pathname.replace(/(.)\/$/, '$1'),
    params: Object.fromEntries(new URLSearchParams(location.search)),
  }
}

export const pageUrl = createStore(readPageUrl())

export function usePageUrl(): PageUrl {
  return useStore(pageUrl)
}

/** A link to another page that keeps the time range, zone and refresh rate. */
export function link(path: string, params: Params = {}): string {
  const current = pageUrl.get().params
  return withQuery(path, { ...Object.fromEntries(CARRIED.map((key) => [key, current[key]])), ...params })
}

/** A link to one of the main sections, which also keeps the chosen team. */
export function sectionLink(path: string): string {
  return link(path, { team: pageUrl.get().params.team })
}

/** A link to this page with some of its parameters changed. */
export function linkHere(changes: Params): string {
  return withQuery(pageUrl.get().path, { ...pageUrl.get().params, ...changes })
}

/** What must change for the reader to be on another page, and so at its top. */
function pageOf({ path, params }: PageUrl): string {
  return JSON.stringify([path, params.id, params.open, params.cursor, params.before])
}

export function navigate(href: string, history: 'push' | 'replace' = 'push'): void {
  const before = pageOf(pageUrl.get())
  window.history[`${history}State`](null, '', href)
  pageUrl.set(readPageUrl())
  if (pageOf(pageUrl.get()) === before) return
  scrollTo(0, 0)
  document.querySelector('main')?.focus({ preventScroll: true })
}

/** Use `replace` for changes too small to deserve a step of the Back button, such as typing. */
export function setParams(changes: Params, history?: 'push' | 'replace'): void {
  navigate(linkHere(changes), history)
}

/** Makes plain links to our own pages change the page without loading it again. */
export function startRouting(): void {
  addEventListener('popstate', () => pageUrl.set(readPageUrl()))
  addEventListener('click', (event) => {
    const anchor = event.target instanceof Element ? event.target.closest('a') : null
    if (!anchor || anchor.origin !== location.origin || anchor.target || anchor.hash) return
    if (anchor.hasAttribute('download') || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return
    event.preventDefault()
    navigate(anchor.href)
  })
}
