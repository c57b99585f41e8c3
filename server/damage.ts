import type { Logger } from 'pino'
import { Gauge, type Registry } from 'prom-client'
import { sumOf } from '../model/lists.ts'
import { startPatrol } from '../store/damage/patrol.ts'
import { type Damage, damageText, holdsSpans, readDamage } from '../store/damage/record.ts'
import type { Store } from '../store/index.ts'
import { cached, type Repeating } from '../store/repeat.ts'
import { faultReporter } from './log.ts'

const STATES: Damage['state'][] = ['repairing', 'repaired', 'lost']

/** Looks for damaged data, and tells of it in the log and in the metrics. */
export function watchForDamage(store: Store, log: Logger, registry: Registry): Repeating {
  const read = cached(() => readDamage(store.reads), 500)
  const measure = (of: (all: Damage[]) => number): Promise<number> => read().then(of, () => Number.NaN)
  new Gauge({
    name: 'retrylens_damage_found',
    help: 'Damaged journal records and parts of tables ever found in this database, by what became of them.',
    labelNames: ['state'],
    registers: [registry],
    async collect() {
      for (const state of STATES)
        this.set({ state }, await measure((all) => all.filter((one) => one.state === state).length))
    },
  })
  new Gauge({
    name: 'retrylens_damage_lost_spans',
    help: 'The most acknowledged spans that damage can have cost this database, where their number is known.',
    registers: [registry],
    async collect() {
      this.set(await measure((all) => sumOf(all, ({ source, rows }) => (holdsSpans(source) ? (rows ?? 0) : 0))))
    },
  })

  const tell = (damage: Damage): void => {
    const { source, rows, range, state, setAside } = damage
    log[state === 'lost' ? 'error' : 'warn']({ part: 'damage', source, rows, ...range, setAside }, damageText(damage))
  }
  return startPatrol(store, tell, faultReporter(log, 'damage'))
}
