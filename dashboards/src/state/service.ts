import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { RuleList } from '../../../alerting/schema.ts'
import type { Status } from '../../../analytics/status/schema.ts'
import type { Settings } from '../../../api/routes/settings.ts'

/** What every page may know of the service. The shell asks for it once. */
export interface ServiceFacts {
  readOnly: boolean
  status?: Status
  settings?: Settings
  rules?: RuleList
}

export const ServiceContext = createContext<ServiceFacts>({ readOnly: false })

/** Whether rules are known not to be evaluated. */
export function isBlind({ rules }: ServiceFacts): boolean {
  return rules?.evaluator.state === 'failing' || rules?.evaluator.state === 'stalled'
}

export function useService(): ServiceFacts {
  return useContext(ServiceContext)
}
