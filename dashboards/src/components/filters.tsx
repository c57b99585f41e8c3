import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import { shownName } from '../../../model/words.ts'
import { sentenceCase } from '../format/words.ts'
import type { Range } from '../state/range.ts'
import { useRates } from '../state/rates.ts'
import { setParams } from '../state/url.ts'
import { type Filter, SERIES_KEYS, type SeriesKey, useFilter } from '../state/view.ts'
import { Choice } from './form.tsx'

/** The page's own questions go first: there may be thousands of names, and nobody needs them yet. */
const HEAD_START_MS = 400

/** An option's value is `=` and the name, so that an empty name differs from no choice. */
function NameFilter({ name, filter, range }: { name: SeriesKey; filter: Filter; range: Range }): VNode | null {
  const [due, setDue] = useState(name === 'environment')
  useEffect(() => {
    const timer = setTimeout(() => setDue(true), HEAD_START_MS)
    return () => clearTimeout(timer)
  }, [])
  const query = useRates(due ? { ...range, ...filter, [name]: undefined, groupBy: name } : undefined, 60_000)
  const chosen = filter[name]
  const names = useMemo(
    () =>
      [...new Set([...(query.data?.rows.map((row) => row[name]) ?? []), chosen])]
        .filter((one) => one !== undefined)
        .sort(),
    [query.data, name, chosen],
  )
  // Many set-ups have no environments at all.
  if (name === 'environment' && chosen === undefined && names.every((one) => one === '')) return null
  return (
    <Choice
      label={sentenceCase(name)}
      value={chosen === undefined ? '' : `=${chosen}`}
      options={[['', 'All'], ...names.map((one): [string, string] => [`=${one}`, shownName(one)])]}
      onChange={(value) =>
        setParams({ [name]: value ? value.slice(1) : undefined, page: undefined, cursor: undefined })
      }
    />
  )
}

export function Filters({ range, children }: { range: Range; children?: ComponentChildren }): VNode {
  const filter = useFilter()
  const clear = (): void =>
    setParams({ ...Object.fromEntries(SERIES_KEYS.map((key) => [key, undefined])), cursor: undefined })
  return (
    <div class="form filters">
      {SERIES_KEYS.map((key) => (
        <NameFilter key={key} name={key} filter={filter} range={range} />
      ))}
      {children}
      {Object.keys(filter).length > 0 && (
        <button type="button" onClick={clear}>
          Clear
        </button>
      )}
    </div>
  )
}
