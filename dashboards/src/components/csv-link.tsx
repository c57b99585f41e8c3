import type { VNode } from 'preact'
import { type Params, withQuery } from '../state/query-string.ts'

export function CsvLink({ path, params, title }: { path: string; params: Params; title?: string }): VNode {
  return (
    <a class="button" href={withQuery(`/api/v1${path}`, { ...params, format: 'csv' })} title={title} download>
      Download CSV
    </a>
  )
}
