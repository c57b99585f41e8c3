/** Gives a row's value for one column. */
export type Getter<Row, Value> = (row: Row) => Value

/** One column of ClickHouse's Native format. */
export interface Column {
  readonly type: string
  data(): Uint8Array[]
}

/** Each kind of column has a loop of its own, which V8 compiles for that kind alone. */
export interface ColumnOf<Value> extends Column {
  add<Row>(rows: readonly Row[], of: Getter<Row, Value>): this
  clear(): void
}

const WORD = 2 ** 32
/** A hex digit's value is its low four bits, plus nine for the letters, which have bit 6. */
const digitValue = (code: number): number => (code & 15) + 9 * (code >> 6)

/** Growing bytes, with Native's little-endian numbers and length-prefixed strings. */
class Bytes {
  buffer = Buffer.allocUnsafe(256)
  view = new DataView(this.buffer.buffer, this.buffer.byteOffset, this.buffer.length)
  length = 0

  /** Makes room for `size` more bytes, and gives their offset. */
  extend(size: number): number {
    const offset = this.length
    this.length += size
    if (this.length > this.buffer.length) {
      const larger = Buffer.allocUnsafe(this.length * 2)
      this.buffer.copy(larger, 0, 0, offset)
      this.buffer = larger
      this.view = new DataView(larger.buffer, larger.byteOffset, larger.length)
    }
    return offset
  }

  uint8(value: number): void {
    const offset = this.extend(1)
    this.buffer[offset] = value
  }

  uint64(value: number): void {
    const offset = this.extend(8)
    this.view.setUint32(offset, value >>> 0, true)
    this.view.setUint32(offset + 4, value / WORD, true)
  }

  varint(value: number): void {
    let rest = value
    for (; rest > 0x7f; rest >>>= 7) this.uint8((rest & 0x7f) | 0x80)
    this.uint8(rest)
  }

  string(value: string): void {
    if (value.length < 0x80 && this.#ascii(value)) return
    const size = Buffer.byteLength(value)
    this.varint(size)
    const offset = this.extend(size)
    this.buffer.write(value, offset)
  }

  /** For text as short as an ID, this loop is quicker than two calls into Node. False if it is not ASCII. */
  #ascii(value: string): boolean {
    const offset = this.extend(1 + value.length)
    const { buffer } = this
    let bits = 0
    buffer[offset] = value.length
    for (let at = 0; at < value.length; at++) {
      const code = value.charCodeAt(at)
      bits |= code
      buffer[offset + 1 + at] = code
    }
    if (bits >= 0x80) this.length = offset
    return bits < 0x80
  }

  done(): Uint8Array {
    return this.buffer.subarray(0, this.length)
  }
}

abstract class PlainColumn {
  readonly type: string
  protected readonly bytes = new Bytes()

  constructor(type: string) {
    this.type = type
  }

  data(): Uint8Array[] {
    return [this.bytes.done()]
  }

  clear(): void {
    this.bytes.length = 0
  }
}

/** UInt32 or DateTime. */
export class Whole32 extends PlainColumn {
  add<Row>(rows: readonly Row[], of: Getter<Row, number>): this {
    let offset = this.bytes.extend(4 * rows.length)
    const { view } = this.bytes
    for (const row of rows) {
      view.setUint32(offset, of(row), true)
      offset += 4
    }
    return this
  }
}

/** UInt64 or DateTime64, for values that are exact as doubles. */
export class Whole64 extends PlainColumn {
  add<Row>(rows: readonly Row[], of: Getter<Row, number>): this {
    for (const row of rows) this.bytes.uint64(of(row))
    return this
  }
}

export class Flag extends PlainColumn {
  constructor() {
    super('Bool')
  }

  add<Row>(rows: readonly Row[], of: Getter<Row, boolean>): this {
    for (const row of rows) this.bytes.uint8(of(row) ? 1 : 0)
    return this
  }
}

export class Text extends PlainColumn {
  constructor() {
    super('String')
  }

  add<Row>(rows: readonly Row[], of: Getter<Row, string>): this {
    for (const row of rows) this.bytes.string(of(row))
    return this
  }
}

/** A FixedString, from hex digits. */
export class Id extends PlainColumn {
  readonly #size: number

  constructor(size: number) {
    super(`FixedString(${size})`)
    this.#size = size
  }

  add<Row>(rows: readonly Row[], of: Getter<Row, string>): this {
    const size = this.#size
    let offset = this.bytes.extend(size * rows.length)
    const { buffer } = this.bytes
    for (const row of rows) {
      const hex = of(row)
      for (let at = 0; at < 2 * size; at += 2) {
        buffer[offset++] = (digitValue(hex.charCodeAt(at)) << 4) | digitValue(hex.charCodeAt(at + 1))
      }
    }
    return this
  }
}

export class Enum extends PlainColumn {
  readonly #names: readonly string[]

  constructor(names: readonly string[]) {
    super(`Enum8(${names.map((name, code) => `'${name}' = ${code}`).join(', ')})`)
    this.#names = names
  }

  add<Row>(rows: readonly Row[], of: Getter<Row, string>): this {
    let offset = this.bytes.extend(rows.length)
    const { buffer } = this.bytes
    let last: string | undefined
    let code = 0
    for (const row of rows) {
      const name = of(row)
      if (name !== last) code = this.#names.indexOf(name)
      last = name
      buffer[offset++] = code
    }
    return this
  }
}

export class OptionalFloat implements ColumnOf<number | undefined> {
  readonly type: string
  readonly #size: number
  readonly #isNull = new Bytes()
  readonly #values = new Bytes()

  constructor(bits: 32 | 64) {
    this.type = `Nullable(Float${bits})`
    this.#size = bits / 8
  }

  add<Row>(rows: readonly Row[], of: Getter<Row, number | undefined>): this {
    const size = this.#size
    let nullAt = this.#isNull.extend(rows.length)
    let offset = this.#values.extend(size * rows.length)
    const [{ buffer }, { view }] = [this.#isNull, this.#values]
    for (const row of rows) {
      const value = of(row)
      buffer[nullAt++] = value === undefined ? 1 : 0
      if (size === 4) view.setFloat32(offset, value ?? 0, true)
      else view.setFloat64(offset, value ?? 0, true)
      offset += size
    }
    return this
  }

  data(): Uint8Array[] {
    return [this.#isNull.done(), this.#values.done()]
  }

  clear(): void {
    this.#isNull.length = this.#values.length = 0
  }
}

const DICTIONARY_VERSION = 1
/** The dictionary comes with this block and replaces any earlier one. The low bits give the indexes' width. */
const INDEX_FLAGS = (1 << 9) | (1 << 10)
const INDEX_TYPES = [Uint8Array, Uint16Array, Uint32Array]

export class Name implements ColumnOf<string> {
  readonly type = 'LowCardinality(String)'
  readonly #dictionary = new Map<string, number>([['', 0]])
  readonly #indexes = new Bytes()

  add<Row>(rows: readonly Row[], of: Getter<Row, string>): this {
    let offset = this.#indexes.extend(4 * rows.length)
    const { view } = this.#indexes
    let last = ''
    let index = 0
    for (const row of rows) {
      const value = of(row)
      if (value !== last) {
        last = value
        index = this.#dictionary.get(value) ?? this.#dictionary.size
        if (index === this.#dictionary.size) this.#dictionary.set(value, index)
      }
      view.setUint32(offset, index, true)
      offset += 4
    }
    return this
  }

  data(): Uint8Array[] {
    const { size } = this.#dictionary
    const width = size <= 2 ** 8 ? 0 : size <= 2 ** 16 ? 1 : 2
    const { buffer, byteOffset, length } = this.#indexes.done()
    const indexes = new (INDEX_TYPES[width] as Uint32ArrayConstructor)(new Uint32Array(buffer, byteOffset, length / 4))
    const head = new Bytes()
    for (const word of [DICTIONARY_VERSION, INDEX_FLAGS | width, size]) head.uint64(word)
    for (const value of this.#dictionary.keys()) head.string(value)
    head.uint64(indexes.length)
    return [head.done(), new Uint8Array(indexes.buffer)]
  }

  clear(): void {
    this.#dictionary.clear()
    this.#dictionary.set('', 0)
    this.#indexes.length = 0
  }
}

export function nativeBlock(columns: Record<string, Column>, rows: number): Buffer {
  const entries = Object.entries(columns)
  const head = new Bytes()
  head.varint(entries.length)
  head.varint(rows)
  return Buffer.concat([
    head.done(),
    ...entries.flatMap(([name, column]) => {
      const title = new Bytes()
      title.string(name)
      title.string(column.type)
      return [title.done(), ...column.data()]
    }),
  ])
}
