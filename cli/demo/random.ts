import { createHash } from 'node:crypto'

/** Gives the same numbers and IDs in every run. */
export class SeededRandom {
  #draws = 0

  /** From 0 up to, but not including, 1. */
  fraction(): number {
    return Number.parseInt(this.hex(4), 16) / 2 ** 32
  }

  hex(bytes: number): string {
    return createHash('sha256')
      .update(String(this.#draws++))
      .digest()
      .toString('hex', 0, bytes)
  }
}
