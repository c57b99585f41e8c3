import type { ComponentChildren, VNode } from 'preact'
import { formatCount } from '../../../model/numbers.ts'
import { setParams, usePageUrl } from '../state/url.ts'
import { Icon } from './icon.tsx'

export interface Column<Row> {
  label: string
  cell(row: Row): ComponentChildren
  /** `id` is what the URL calls this order. Numbers start from the largest unless `ascending`. `by` is for `sortRows`. */
  sort?: { id: string; by?(row: Row): number | string | null | undefined; ascending?: boolean }
  numeric?: boolean
  /** Left out at phone width. */
  minor?: boolean
  hint?: string
}

interface TableProps<Row> {
  label: string
  columns: Column<Row>[]
  rows: Row[]
  rowKey(row: Row): string
  /** The order in force, as `sortRows` takes it. */
  sort?: string
}

const collator = new Intl.Collator('en', { numeric: true })

/** `sort` is a column's id, with a leading minus for largest first. Rows without a value go last either way. */
export function sortRows<Row>(rows: Row[], columns: Column<Row>[], sort: string): Row[] {
  const by = columns.find((column) => column.sort?.id === sort.replace(/^-/, ''))?.sort?.by
  if (!by) return rows
  const direction = sort.startsWith('-') ? -1 : 1
  return rows
    .map((row) => ({ row, value: by(row) }))
    .sort(({ value: a }, { value: b }) => {
      if (a == null || b == null) return Number(a == null) - Number(b == null)
      return direction * (typeof a === 'string' ? collator.compare(a, String(b)) : a - Number(b))
    })
    .map(({ row }) => row)
}

function cellClass<Row>({ numeric, minor }: Column<Row>): string | undefined {
  return [numeric && 'numeric', minor && 'minor'].filter(Boolean).join(' ') || undefined
}

function Heading<Row>({ column, sort }: { column: Column<Row>; sort?: string }): VNode {
  const { label, hint, sort: order } = column
  const direction = order && { [order.id]: 'ascending' as const, [`-${order.id}`]: 'descending' as const }[sort ?? '']
  const ascendingNext = direction ? direction === 'descending' : order?.ascending
  return (
    <th scope="col" class={cellClass(column)} title={hint} aria-sort={direction}>
      {order ? (
        <button
          type="button"
          onClick={() => setParams({ sort: `${ascendingNext ? '' : '-'}${order.id}`, page: undefined }, 'replace')}
        >
          {label}
          {direction && <Icon name={direction === 'ascending' ? 'up' : 'down'} />}
        </button>
      ) : (
        label
      )}
    </th>
  )
}

export function Table<Row>({ label, columns, rows, rowKey, sort }: TableProps<Row>): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a table that has no links
    <div class="table-scroll" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading key={column.label} column={column} sort={sort} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map((column) => (
                <td key={column.label} class={cellClass(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}

export const PAGE_SIZE = 20

function showStart(panel: Element | null): void {
  if (panel && panel.getBoundingClientRect().top < 0) panel.scrollIntoView()
}

/** The page that the URL parameter `param` asks for, from 1. */
export function usePageNumber(param = 'page'): number {
  const page = Math.trunc(Number(usePageUrl().params[param]))
  return Number.isSafeInteger(page * PAGE_SIZE) ? Math.max(1, page) : 1
}

/** One page of `rows`, and the buttons that turn it. */
export function usePage<Row>(rows: Row[], param = 'page'): { shown: Row[]; pager: VNode | null } {
  const { start, pager } = usePager(rows.length, param)
  return { shown: rows.slice(start, start + PAGE_SIZE), pager }
}

/** Where the page starts among `total` rows, and the buttons that turn it. Past the end is the last page. */
export function usePager(total: number, param = 'page'): { start: number; pager: VNode | null } {
  const last = Math.max(1, Math.ceil(total / PAGE_SIZE))
  const page = Math.min(last, usePageNumber(param))
  const start = (page - 1) * PAGE_SIZE
  const turn = (to: number, text: string): VNode => (
    <button
      type="button"
      disabled={to < 1 || to > last}
      onClick={({ currentTarget }) => {
        setParams({ [param]: to })
        showStart(currentTarget.closest('section'))
      }}
    >
      {text}
    </button>
  )
  const pager = (
    <div class="pager">
      <span class="hint" aria-live="polite">
        {formatCount(start + 1)} to {formatCount(Math.min(total, start + PAGE_SIZE))} of {formatCount(total)}
      </span>
      {turn(page - 1, 'Previous')}
      {turn(page + 1, 'Next')}
    </div>
  )
  return { start, pager: last > 1 ? pager : null }
}

export function PagedTable<Row>(props: TableProps<Row> & { pageParam?: string }): VNode {
  const { shown, pager } = usePage(props.rows, props.pageParam)
  return (
    <>
      <Table {...props} rows={shown} />
      {pager}
    </>
  )
}
