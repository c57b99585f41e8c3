import { useMemo } from 'preact/hooks'
import type { Versions } from '../../../api/routes/versions.ts'
import { inEnvironment } from '../../../model/words.ts'
import type { Range } from '../state/range.ts'
import { useQuery } from '../state/use-query.ts'
import { useFilter } from '../state/view.ts'
import type { Marker } from './model.ts'

/** A flag for each new version of the services that the page is about. */
export function useVersionMarkers(range: Range): Marker[] | undefined {
  const { environment, service, team } = useFilter()
  const versions = useQuery<Versions>('/versions', { ...range, environment, service, team }).data?.versions
  return useMemo(() => {
    const markers = versions?.map((one) => ({
      time: Date.parse(one.firstSeen),
      tag: 'v',
      text: `${one.service} ${one.version} first ran${inEnvironment(one.environment)}.`,
    }))
    return markers?.length ? markers : undefined
  }, [versions])
}
