import { createStore } from './store.ts'
import { pageUrl } from './url.ts'

export const REFRESH_RATES: Record<string, number> = { off: Infinity, '5s': 5, '10s': 10, '30s': 30, '1m': 60 }

export function refreshRate(): string {
  const asked = pageUrl.get().params.refresh ?? ''
  return Object.hasOwn(REFRESH_RATES, asked) ? asked : '10s'
}

/** Changes whenever the page should ask again. A forced refresh comes from the user, and no query may skip it. */
export const refreshes = createStore({ at: Date.now(), forced: false })

export function refreshNow(): void {
  refreshes.set({ at: Date.now(), forced: true })
}

export function startRefreshing(): void {
  setInterval(() => {
    const secondsSince = Math.round((Date.now() - refreshes.get().at) / 1000)
    if (document.hidden || secondsSince < (REFRESH_RATES[refreshRate()] ?? Infinity)) return
    refreshes.set({ at: Date.now(), forced: false })
  }, 1000)
}
