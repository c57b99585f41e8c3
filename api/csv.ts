import type { RouteConfig } from '@hono/zod-openapi'
import { stringify } from 'csv-stringify/sync'
import { z } from 'zod'
import { problemResponse } from './http.ts'

export const formatParam = z.enum(['json', 'csv']).optional().describe('csv gives a file for a spreadsheet.')

export function jsonOrCsvResponses(schema: z.ZodType, description: string): RouteConfig['responses'] {
  const content = { 'application/json': { schema }, 'text/csv': { schema: z.string() } }
  return { 200: { description, content }, '4XX': problemResponse }
}

/** A row's cells, by their columns' titles. */
export type CsvRow = Record<string, string | number | boolean | null | undefined>

/** A download. A text that a spreadsheet would take for a formula gets an apostrophe in front. */
export function csvResponse(name: string, rows: CsvRow[]): Response {
  // Excel reads UTF-8 only after a byte order mark. The quotes keep a text whole where the separator is a semicolon.
  const text = stringify(rows, {
    header: true,
    bom: true,
    escape_formulas: true,
    quoted_string: true,
    record_delimiter: 'windows',
    cast: { boolean: String },
  })
  return new Response(text, {
    headers: { 'content-type': 'text/csv; charset=utf-8', 'content-disposition': `attachment; filename="${name}.csv"` },
  })
}
