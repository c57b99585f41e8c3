import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs'

/** Changes the byte that lies this far through the file. The default mask flips one bit. */
export function spoil(file: string, share = 0.5, mask = 0x10): void {
  const bytes = readFileSync(file)
  const at = Math.floor(bytes.length * share)
  bytes.writeUInt8(bytes.readUInt8(at) ^ mask, at)
  writeFileSync(file, bytes, { flag: 'r+' })
}

export function cutInHalf(file: string): void {
  truncateSync(file, Math.floor(statSync(file).size / 2))
}
