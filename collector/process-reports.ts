import { PROCESS_ATTR } from '@retrylens/sdk/attributes'
import { DAY_MS } from '../model/time.ts'
import type { Database } from '../store/database.ts'
import { MAX_REPORTED_VALUES, type ProcessAttribute, REPORT_REFRESH_MS } from '../store/read/processes.ts'
import { LIMITS } from './limits.ts'
import { PendingRows } from './pending-rows.ts'
import type { Sender } from './sender.ts'
import { name, text } from './values.ts'

const LIBRARY = /^(?:@[\w.-]{1,64}\/)?[\w.-]{1,64}(?:@[\w.+-]{1,64})?$/
/** A value of any other form is dropped: a Host header, for one, is whatever the application's caller chose. */
const FORMS: Record<ProcessAttribute, RegExp> = {
  sdkVersion: /^[\w.+-]{1,64}$/,
  watchesRequests: /^(?:true|false)$/,
  hookedLibraries: LIBRARY,
  missedLibraries: LIBRARY,
  servedHosts: /^(?:[a-z\d_][a-z\d_.-]{0,199}|\[[\da-f:.]{2,45}\])(?::\d{1,5})?$/,
}
const ATTRIBUTES = Object.keys(FORMS) as ProcessAttribute[]
const MAX_LENGTH = 256
const ADDRESS = /^(?:\[|[\d.]+(?::|$))/

/** Keeps what processes say of themselves. Every export repeats it, so little is written. */
export class ProcessReports {
  readonly #rows: PendingRows
  /** When each value was last written, by service and attribute. */
  readonly #written = new Map<string, Map<string, number>>()
  #size = 0
  #clearedAt = performance.now()

  constructor(db: Database) {
    this.#rows = new PendingRows(db, 'process_reports')
  }

  /** True if the sender said something new. */
  note({ environment, service, resource }: Sender, now: number): boolean {
    this.#clearDaily()
    const sizeBefore = this.#size
    for (const attribute of ATTRIBUTES) {
      const list = text(resource.get(PROCESS_ATTR[attribute]))
      if (list === '') continue
      const key = JSON.stringify([environment, service, attribute])
      for (const item of list.split(',', MAX_REPORTED_VALUES)) {
        if (item.length > MAX_LENGTH) continue
        const value = attribute === 'servedHosts' ? item.trim().toLowerCase() : item.trim()
        // Each new pod has an address of its own, and those must not crowd out the names.
        const group = `${key}${ADDRESS.test(value)}`
        const times = this.#written.get(group) ?? new Map<string, number>()
        const writtenAt = times.get(value)
        if (writtenAt === undefined) {
          if (times.size >= MAX_REPORTED_VALUES || this.#size >= LIMITS.reportedValues) continue
          if (!FORMS[attribute].test(value) || name(item) !== item) continue
          this.#size++
        } else if (Math.abs(now - writtenAt) < REPORT_REFRESH_MS) continue
        // A copy, since a slice would keep the whole list alive.
        const kept = structuredClone(value)
        this.#written.set(group, times.set(kept, now))
        this.#rows.set(group + kept, { environment, service, attribute, value: kept, seen: Math.floor(now / 1000) })
      }
    }
    return this.#size > sizeBefore
  }

  save(): Promise<void> {
    return this.#rows.save()
  }

  /** So that values which have gone give up their places. */
  #clearDaily(): void {
    if (performance.now() - this.#clearedAt < DAY_MS) return
    this.#written.clear()
    this.#size = 0
    this.#clearedAt = performance.now()
  }
}
