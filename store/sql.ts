/** SQL text in which every value has been escaped. Only `sql`, `raw` and `join` make one. */
export class Sql {
  readonly text: string

  constructor(text: string) {
    this.text = text
  }
}

export type SqlValue = Sql | string | Buffer | number | bigint | boolean | readonly SqlValue[]

/**
 * Builds SQL with values as literals; an array becomes `[a, b]`. Bound parameters would be the usual way, but the
 * embedded engine runs all queries that have them through one queue, where a slow page would hold up alerts.
 *
 * @example sql`SELECT count() FROM attempts WHERE service = ${name} AND start_time >= ${instant(from)}`
 */
export function sql(parts: TemplateStringsArray, ...values: SqlValue[]): Sql {
  return new Sql(String.raw({ raw: parts }, ...values.map(literal)))
}

/** Marks our own text, such as a column's name, as SQL. Never pass it anything that a user wrote. */
export function raw(text: string): Sql {
  return new Sql(text)
}

export function join(parts: readonly Sql[], separator = ', '): Sql {
  return new Sql(parts.map((part) => part.text).join(separator))
}

/** All the conditions; true when there are none. */
export function and(conditions: readonly Sql[]): Sql {
  // Planning pays for each term, even a constant one.
  const telling = conditions.filter(({ text }) => text !== '1')
  return telling.length === 0 ? sql`1` : sql`(${join(telling, ' AND ')})`
}

/** Any of the conditions; false when there are none. */
export function or(conditions: readonly Sql[]): Sql {
  return conditions.length === 0 ? sql`0` : sql`(${join(conditions, ' OR ')})`
}

/** `=` is planned much faster than `IN`. */
export function oneOf(column: Sql, values: readonly SqlValue[]): Sql {
  return values.length === 1 ? sql`${column} = ${values[0] as SqlValue}` : sql`${column} IN ${values}`
}

/** Epoch milliseconds, to compare with a DateTime64 column. Fractions are kept to the microsecond. */
export function instant(epochMs: number): Sql {
  return microsecond(Math.round(epochMs * 1000))
}

/** Whole epoch microseconds, to compare with a DateTime64 column. */
export function microsecond(epochUs: number | bigint): Sql {
  return sql`fromUnixTimestamp64Micro(${BigInt(epochUs)}, 'UTC')`
}

/**
 * Epoch milliseconds, to compare with a DateTime column. Never with a DateTime64 one: ClickHouse 26.7 reads
 * `< second` as `<= second - 1` when it picks parts, and so loses the rows of that last second.
 */
export function second(epochMs: number): Sql {
  return sql`toDateTime(${Math.max(0, Math.floor(epochMs / 1000))}, 'UTC')`
}

/** A condition on `attempts`: those that start from `from` and before `to`. */
export function startsWithin({ from, to }: { from: number; to: number }): Sql {
  return sql`(start_time >= ${instant(from)} AND start_time < ${instant(to)})`
}

function literal(value: SqlValue): string {
  if (value instanceof Sql) return value.text
  if (typeof value === 'string') return `'${value.replace(/[^\w .:/-]+/g, escapeBytes)}'`
  if (value instanceof Uint8Array) return `'${escapeBytes(value)}'`
  if (typeof value === 'object') return `[${value.map(literal).join(', ')}]`
  if (typeof value === 'number' && !Number.isFinite(value)) throw new RangeError(`${value} cannot be sent as SQL`)
  // The brackets keep `x-${-1}` from starting a comment.
  return typeof value !== 'boolean' && value < 0 ? `(${value})` : String(value)
}

function escapeBytes(text: string | Buffer): string {
  return Buffer.from(text).toString('hex').replace(/../g, '\\x$&')
}
