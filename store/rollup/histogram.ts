import { raw, type Sql, sql } from '../sql.ts'

/** Each bin is this much wider than the last, so a percentile is within 2% of the true one. */
const GROWTH = 1.04

export function binOfMicroseconds(microseconds: Sql): Sql {
  return sql`toUInt16(log(${microseconds} + 1) * ${1 / Math.log(GROWTH)} + 0.5)`
}

export function millisecondsOfBin(bin: number): number {
  return Number(((GROWTH ** bin - 1) / 1000).toPrecision(3))
}

/** As `millisecondsOfBin`, to a whole millisecond. */
export function millisecondsOfBinSql(bin: Sql): Sql {
  return sql`round((pow(${GROWTH}, ${bin}) - 1) / 1000)`
}

const COUNT_BITS = 48

/** A bin and its count as one number, which sorts by bin. */
export function entry(bin: Sql, count: Sql): Sql {
  return sql`bitShiftLeft(toUInt64(${bin}), ${COUNT_BITS}) + ${count}`
}

/** Turns an array of entries into the distinct bins and each one's total. Select `bins` first: it names the parts. */
export function addUp(name: string, entries: Sql): { bins: Sql; counts: Sql } {
  const [sorted, bins] = [raw(`${name}_sorted`), raw(`${name}_bins`)]
  const running = sql`arrayCumSum(entry -> bitAnd(entry, ${2 ** COUNT_BITS - 1}), ${sorted})`
  const atEnds = sql`arrayFilter((total, bin, next) -> bin != next, ${running}, ${bins}, arrayShiftLeft(${bins}, 1, 65535))`
  return {
    bins: sql`arrayCompact(arrayMap(entry -> toUInt16(bitShiftRight(entry, ${COUNT_BITS})), arraySort(${entries}) AS ${sorted}) AS ${bins})`,
    counts: sql`arrayPopFront(arrayDifference(arrayPushFront(${atEnds}, 0)))`,
  }
}
