import type { Link } from '../model/call-graph.ts'
import { groupBy } from '../model/lists.ts'
import type { Range } from '../model/range.ts'
import { edgeKey, edgeOf, type Series, seriesKey } from '../model/series.ts'
import type { Targets } from '../model/targets.ts'
import type { DependencyHosts } from '../model/teams.ts'
import type { Store } from '../store/index.ts'
import { commonErrors, leadingError } from '../store/read/errors.ts'
import { readLinks } from '../store/read/links.ts'
import { readEverRetried } from '../store/read/retried.ts'
import { readTargets } from '../store/read/targets.ts'
import type { AlertRecord } from './record.ts'
import { signalOf } from './signals/index.ts'

/** What an alert's windows cannot tell. An alert is worth more than its details, so none of these throws. */
export interface Details {
  links(from: number, to: number): Promise<Link[]>
  /** Only which services answer these series' calls, which is much quicker. */
  targets(series: readonly Series[], range: Range): Promise<Link[]>
  /** Gives each alert the leading error of the range, where it has one there. */
  addErrors(alerts: readonly AlertRecord[], range: Range): Promise<void>
  /** Clears `neverRetried` where a series' history shows otherwise, or cannot be read. */
  checkHistory(alerts: readonly AlertRecord[]): Promise<void>
}

export function storedDetails(
  store: Store,
  dependencies: () => readonly DependencyHosts[],
  onError: (error: unknown) => void,
): Details {
  const failed = (error: unknown): undefined => void onError(error)
  const targetsIn = (range: Range): Promise<Targets> => readTargets(store, { range, dependencies: dependencies() })
  const links = async (range: Range): Promise<Link[]> => readLinks(store.reads, range, await targetsIn(range))
  return {
    links: async (from, to) => (await links({ from, to }).catch(failed)) ?? [],
    async targets(series, range) {
      const targets = await targetsIn(range).catch(failed)
      return series.flatMap((one) => {
        const target = targets?.of(one)
        return target ? { outer: edgeOf(one), target } : []
      })
    },
    addErrors: (alerts, range) => addLeadingErrors(store, alerts, range).catch(failed),
    async checkHistory(alerts) {
      const retried = await readEverRetried(store, alerts).catch(failed)
      for (const alert of alerts) if (retried?.has(edgeKey(alert)) ?? true) alert.neverRetried = false
    },
  }
}

async function addLeadingErrors(store: Store, alerts: readonly AlertRecord[], { from, to }: Range): Promise<void> {
  for (const [offsetMs, own] of groupBy(alerts, ({ wrongClock }) => wrongClock?.offsetMs ?? 0)) {
    const errors = await commonErrors(store.reads, own, { from: from + offsetMs, to: to + offsetMs })
    for (const alert of own) {
      const permanent = signalOf(alert.signal).aboutPermanentErrors ?? false
      alert.leadingError = leadingError(errors.get(seriesKey(alert)) ?? [], permanent) ?? alert.leadingError
    }
  }
}
