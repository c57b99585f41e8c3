/** One column of ClickHouse's Native format, filled a row at a time. */
export interface Column {
  readonly type: string
  data(): Uint8Array[]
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

  uint32(value: number): void {
    const offset = this.extend(4)
    this.view.setUint32(offset, value, true)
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

abstract class PlainColumn implements Column {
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
  push(value: number): void {
    this.bytes.uint32(value)
  }
}

/** UInt64 or DateTime64, for values that are exact as doubles. */
export class Whole64 extends PlainColumn {
  push(value: number): void {
    this.bytes.uint64(value)
  }
}

export class Flag extends PlainColumn {
  constructor() {
    super('Bool')
  }

  push(value: boolean): void {
    this.bytes.uint8(value ? 1 : 0)
  }
}

export class Text extends PlainColumn {
  constructor() {
    super('String')
  }

  push(value: string): void {
    this.bytes.string(value)
  }
}

/** A FixedString, from hex digits. */
export class Id extends PlainColumn {
  readonly #size: number

  constructor(size: number) {
    super(`FixedString(${size})`)
    this.#size = size
  }

  push(hex: string): void {
    const offset = this.bytes.extend(this.#size)
    const { buffer } = this.bytes
    for (let at = 0; at < this.#size; at++) {
      buffer[offset + at] = (digitValue(hex.charCodeAt(at * 2)) << 4) | digitValue(hex.charCodeAt(at * 2 + 1))
    }
  }
}

export class Enum extends PlainColumn {
  readonly #names: readonly string[]

  constructor(names: readonly string[]) {
    super(`Enum8(${names.map((name, code) => `'${name}' = ${code}`).join(', ')})`)
    this.#names = names
  }

  push(name: string): void {
    this.bytes.uint8(this.#names.indexOf(name))
  }
}

export class OptionalFloat implements Column {
  readonly type: string
  readonly #size: number
  readonly #isNull = new Bytes()
  readonly #values = new Bytes()

  constructor(bits: 32 | 64) {
    this.type = `Nullable(Float${bits})`
    this.#size = bits / 8
  }

  push(value: number | undefined): void {
    this.#isNull.uint8(value === undefined ? 1 : 0)
    const offset = this.#values.extend(this.#size)
    if (this.#size === 4) this.#values.view.setFloat32(offset, value ?? 0, true)
    else this.#values.view.setFloat64(offset, value ?? 0, true)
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

export class Name implements Column {
  readonly type = 'LowCardinality(String)'
  readonly #dictionary = new Map<string, number>([['', 0]])
  readonly #indexes = new Bytes()
  #last = ''
  #lastIndex = 0

  push(value: string): void {
    if (value !== this.#last) {
      this.#last = value
      this.#lastIndex = this.#dictionary.get(value) ?? this.#dictionary.size
      if (this.#lastIndex === this.#dictionary.size) this.#dictionary.set(value, this.#lastIndex)
    }
    this.#indexes.uint32(this.#lastIndex)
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
    this.#last = ''
    this.#lastIndex = this.#indexes.length = 0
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
