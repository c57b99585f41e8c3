import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import { type GroupKey, SERIES_KEYS } from '../../../model/series.ts'
import { shownName } from '../../../model/words.ts'
import { sentenceCase } from '../format/words.ts'
import type { Range } from '../state/range.ts'
import { useRates } from '../state/rates.ts'
import { useService } from '../state/service.ts'
import { FIRST_PAGE, setParams, usePageUrl } from '../state/url.ts'
import { type Filter, useAttemptFilter } from '../state/view.ts'
import { Choice } from './form.tsx'

/** The page's own questions go first: there may be thousands of names, and nobody needs them yet. */
const HEAD_START_MS = 400

/** An option's value is `=` and the name, so that an empty name differs from no choice. */
function NameChoice({ name, names, chosen }: { name: GroupKey; names: string[]; chosen: string | undefined }): VNode {
  const listed = chosen === undefined || names.includes(chosen) ? names : [...names, chosen]
  // A version means nothing without its service.
  const dependent = name === 'service' ? { version: undefined } : {}
  return (
    <Choice
      label={sentenceCase(name)}
      value={chosen === undefined ? '' : `=${chosen}`}
      options={[['', 'All'], ...listed.map((one): [string, string] => [`=${one}`, shownName(one)])]}
      onChange={(value) => setParams({ [name]: value ? value.slice(1) : undefined, ...dependent, ...FIRST_PAGE })}
    />
  )
}

function NameFilter({ name, filter, range }: { name: GroupKey; filter: Filter; range: Range }): VNode | null {
  const [due, setDue] = useState(name === 'environment')
  useEffect(() => {
    const timer = setTimeout(() => setDue(true), HEAD_START_MS)
    return () => clearTimeout(timer)
  }, [])
  const query = useRates(due ? { ...range, ...filter, [name]: undefined, groupBy: name } : undefined, 60_000)
  const chosen = filter[name]
  const names = useMemo(() => query.data?.rows.flatMap((row) => row[name] ?? []).sort() ?? [], [query.data, name])
  // Many set-ups have no environments or versions at all.
  const optional = name === 'environment' || name === 'version'
  if (optional && chosen === undefined && names.every((one) => one === '')) return null
  return <NameChoice name={name} names={names} chosen={chosen} />
}

export function TeamFilter(): VNode | null {
  const { team } = usePageUrl().params
  const teams = useService().settings?.teams ?? []
  return teams.length > 0 || team !== undefined ? <NameChoice name="team" names={[...teams, '']} chosen={team} /> : null
}

interface FiltersProps {
  range: Range
  /** Offers the versions of the chosen service, on a page that can tell them apart. */
  versions?: boolean
  /** The URL parameters that `children` set, which Clear resets too. */
  own?: string[]
  children?: ComponentChildren
}

export function Filters({ range, versions, own = [], children }: FiltersProps): VNode {
  const { version, ...names } = useAttemptFilter()
  const filter: Filter = versions && version !== undefined ? { ...names, version } : names
  const { params } = usePageUrl()
  const set = [...Object.keys(filter), ...own.filter((key) => params[key] !== undefined)]
  const clear = (): void => setParams({ ...Object.fromEntries(set.map((key) => [key, undefined])), ...FIRST_PAGE })
  return (
    <div class="form filters">
      <TeamFilter />
      {SERIES_KEYS.map((key) => (
        <NameFilter key={key} name={key} filter={filter} range={range} />
      ))}
      {versions && (filter.service ?? filter.version) !== undefined && (
        <NameFilter name="version" filter={filter} range={range} />
      )}
      {children}
      {set.length > 0 && (
        <button type="button" onClick={clear}>
          Clear
        </button>
      )}
    </div>
  )
}
