import { parse } from 'csv-parse/sync'
import { expect, test } from 'vitest'
import { csvResponse } from './csv.ts'

async function cellOf(value) {
  return parse(await csvResponse('test', ['cell'], [{ cell: value }]).text(), { columns: true })[0].cell
}

test.each(['=1+1', '-5', '+1', '@a', '\t=1', '\r=1', '1.10', '007', '12e3', '12345678901234567'])(
  'a text that a spreadsheet would run or change is marked as text: %j',
  async (text) => expect(await cellOf(text)).toBe(`'${text}`),
)

test.each([-5, 0.25, false, '503', '1.1', '1.10.0', 'a\tb', 'a;"b",\nc', '日本'])(
  '%j stays as it is',
  async (value) => {
    expect(await cellOf(value)).toBe(String(value))
  },
)
