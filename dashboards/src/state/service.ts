import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { Status } from '../../../analytics/status/schema.ts'
import type { Settings } from '../../../api/routes/settings.ts'

/** What every page may know of the service. The shell asks for it once. */
export interface ServiceFacts {
  readOnly: boolean
  status?: Status
  settings?: Settings
}

export const ServiceContext = createContext<ServiceFacts>({ readOnly: false })

export function useService(): ServiceFacts {
  return useContext(ServiceContext)
}
