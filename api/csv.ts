import type { RouteConfig } from '@hono/zod-openapi'
import { stringify } from 'csv-stringify/sync'
import { z } from 'zod'
import { problemResponse } from './http.ts'

export const formatParam = z.enum(['json', 'csv']).optional().describe('csv gives a file for a spreadsheet.')

export function jsonOrCsvResponses(schema: z.ZodType, description: string): RouteConfig['responses'] {
  const content = { 'application/json': { schema }, 'text/csv': { schema: z.string() } }
  return { 200: { description, content }, '4XX': problemResponse }
}

/** Whether a spreadsheet would take the text for a number and lose some of it, as with 1.10, 007 or a long ID. */
function spoiltAsNumber(text: string): boolean {
  return /^(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) && String(Number(Number(text).toPrecision(15))) !== text
}

/**
 * A download. A column's name is a path into each row, such as `durationMs.p50`. A text that a spreadsheet would take
 * for a formula, or spoil as a number, gets an apostrophe in front.
 */
export function csvResponse(name: string, columns: string[], rows: object[]): Response {
  // Excel reads UTF-8 only after a byte order mark. The quotes keep a text whole where the separator is a semicolon.
  const text = stringify(rows, {
    columns,
    header: true,
    bom: true,
    escape_formulas: true,
    quoted_string: true,
    record_delimiter: 'windows',
    cast: { boolean: String, string: (text) => (spoiltAsNumber(text) ? `'${text}` : text) },
  })
  return new Response(text, {
    headers: { 'content-type': 'text/csv; charset=utf-8', 'content-disposition': `attachment; filename="${name}.csv"` },
  })
}
