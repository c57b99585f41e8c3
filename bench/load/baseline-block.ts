import type { Attempt } from '../../store/write/attempt.ts'
import { type Column, Name, nativeBlock, Text, Whole64 } from '../../store/write/native.ts'
import { type Pair, resourcePairs, spanPairs } from './encode.ts'

/** The rows as a Native block for the table in `pipeline/baseline.sql`. */
export function baselineBlock(rows: Attempt[]): Buffer {
  const nanoseconds = BigUint64Array.from(rows, (row) => BigInt(row.startUs) * 1000n)
  return nativeBlock(
    {
      Timestamp: { type: 'DateTime64(9)', data: () => [new Uint8Array(nanoseconds.buffer)] },
      TraceId: new Text().add(rows, (row) => row.traceId),
      SpanId: new Text().add(rows, (row) => row.spanId),
      SpanName: new Name().add(rows, (row) => row.series.operation),
      SpanKind: new Name().add(rows, () => 'Internal'),
      ServiceName: new Name().add(rows, (row) => row.series.service),
      ResourceAttributes: new Attributes().add(rows, resourcePairs),
      ScopeName: new Text().add(rows, () => '@retrylens/sdk'),
      SpanAttributes: new Attributes().add(rows, spanPairs),
      Duration: new Whole64('UInt64').add(rows, (row) => row.durationUs * 1000),
      StatusCode: new Name().add(rows, (row) => (row.errorMessage ? 'Error' : 'Unset')),
      StatusMessage: new Text().add(rows, (row) => row.errorMessage),
    },
    rows.length,
  )
}

class Attributes implements Column {
  readonly type = 'Map(LowCardinality(String), String)'
  readonly #ends = new Whole64('UInt64')
  readonly #keys = new Name()
  readonly #values = new Text()
  #count = 0

  add(rows: Attempt[], pairsOf: (row: Attempt) => Pair[]): this {
    const lists = rows.map(pairsOf)
    for (const pairs of lists) {
      this.#keys.add(pairs, (pair) => pair[0])
      this.#values.add(pairs, (pair) => String(pair[1]))
    }
    this.#ends.add(lists, ({ length }) => (this.#count += length))
    return this
  }

  /** The keys' version word comes first, then each row's end, the keys and the values. */
  data(): Uint8Array[] {
    const keys = Buffer.concat(this.#keys.data())
    return [keys.subarray(0, 8), ...this.#ends.data(), keys.subarray(8), ...this.#values.data()]
  }
}
