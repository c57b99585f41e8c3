/** A tool is a route of the API: it has the route's parameters, and gives its answer, cut down. */
export interface Tool {
  name: string
  path: string
  description: string
  /** Parameters that suit a model better than the route's own defaults. */
  defaults?(input: Record<string, unknown>): Record<string, string>
}

export const TOOLS: Tool[] = [
  {
    name: 'get_rates',
    path: '/api/v1/rates',
    description:
      'Exact retry figures for a time range: attempts, calls, retries, failed calls and error classes. ' +
      'Start here. Use groupBy=service,dependency to find what is troubled. Without a step, the 25 worst groups ' +
      'come first; "total" says how many there are, and offset gives the next ones.',
    defaults: ({ step }) => ({ percentiles: 'false', ...(step ? { limit: '1000' } : { sort: 'worst', limit: '25' }) }),
  },
  {
    name: 'get_sequences',
    path: '/api/v1/sequences',
    description:
      'Calls with each of their attempts. Give correlationId (a request, order, job or trace ID) to see what happened ' +
      'to one request. Without it, lists calls that were retried or failed.',
    defaults: () => ({ limit: '10', totals: 'true' }),
  },
  {
    name: 'list_alerts',
    path: '/api/v1/alerts',
    description: 'Alerts in a time range. state=firing gives those of now.',
  },
  {
    name: 'list_incidents',
    path: '/api/v1/incidents',
    description: 'Incidents, each a group of related alerts, newest first.',
    defaults: () => ({ limit: '20' }),
  },
  {
    name: 'get_incident',
    path: '/api/v1/incidents/{id}',
    description: "One incident's likely origin, impact, timeline of events and example calls.",
  },
  {
    name: 'list_findings',
    path: '/api/v1/findings',
    description: 'Faults in how services retry, such as no backoff or unsafe repeats, with evidence and advice.',
  },
  {
    name: 'get_map',
    path: '/api/v1/map',
    description: 'Which service calls which dependency, with the traffic, retry rate and amplification of each edge.',
  },
  {
    name: 'compare_versions',
    path: '/api/v1/compare',
    description:
      'Whether a candidate version of a service retries or fails more than its baseline, on each dependency.',
  },
]
