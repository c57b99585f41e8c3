import { type Named, seriesText } from '../../model/words.ts'

/** What a terminal would act on: control characters, line separators, and the marks that reorder text. */
const ACTIVE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu
const WIDE = /[\p{Emoji_Presentation}\p{Script=Han}\u3000-\u30ff\uac00-\ud7a3\uff01-\uff60]/gu

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`

/** One line that a terminal only displays. */
export function plain(text: string): string {
  return text.replace(ACTIVE, (character) => (character === '\n' ? '\\n' : escaped(character)))
}

/** JSON.stringify leaves some of those characters as they are; escaping them does not change the value. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(ACTIVE, (character) => (character === '\n' ? '\n' : escaped(character)))
}

export interface Column<Row> {
  title: string
  cell(row: Row): string
  right?: boolean
}

export function table<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): string[] {
  const cells = [columns.map(({ title }) => title), ...rows.map((row) => columns.map(({ cell }) => plain(cell(row))))]
  const widths = columns.map((_, index) => cells.reduce((max, line) => Math.max(max, widthOf(line[index] ?? '')), 0))
  return cells.map((line) =>
    line
      .map((text, index) => {
        const padding = ' '.repeat((widths[index] ?? 0) - widthOf(text))
        return columns[index]?.right ? padding + text : text + padding
      })
      .join('  ')
      .trimEnd(),
  )
}

function widthOf(text: string): number {
  return [...text.replace(/\p{Mark}/gu, '').replace(WIDE, '..')].length
}

export function wrap(text: string, indent: string): string[] {
  const width = Math.min(process.stdout.columns || 100, 120) - indent.length
  const lines: string[] = []
  for (const word of plain(text).split(' ')) {
    const last = lines.at(-1)
    if (last !== undefined && last.length + word.length < width) lines[lines.length - 1] = `${last} ${word}`
    else lines.push(word)
  }
  return lines.map((line) => indent + line)
}

/** An RFC 3339 time in UTC, to the second. */
export function utcTime(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z')
}

export function seriesLabel(series: Named): string {
  return series.environment ? `${seriesText(series)} [${series.environment}]` : seriesText(series)
}
