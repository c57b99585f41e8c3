import type { Store } from './index.ts'

/** The same store, read and written through connections that no page can hold up. */
export function withPriority(store: Store): Store {
  return {
    ...store,
    reads: store.alerting as Store['reads'],
    figures: (query, db = store.alerting) => store.figures(query, db),
  }
}
