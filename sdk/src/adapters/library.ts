/** How `register` reaches one thing in a library, by a line that it appends to the file that defines it. */
export interface Patch {
  /** Paths inside the package, of which a release has some. */
  files: string[]
  /** What the adapter is given, as an expression in the file's own scope. */
  target: string
  /** Where the adapter's result is assigned. Without it, the adapter patches its target in place. */
  assignTo?: string
  adapter(target: never, version: string): unknown
  /** Finds the target in a file that has been loaded already. Only what is patched in place can be. */
  late?(exports: Record<string, { prototype: object } | undefined>): unknown
  /** Text to replace first, where an appended line alone cannot reach what is exported. */
  rewrite?: [text: string, replacement: string]
  /** Default: all of the library's. */
  majors?: [oldest: number, newest: number]
}

/** All that `register` knows of one package. */
export interface Library {
  name: string
  /** The majors whose insides are known. No other is touched. */
  majors: [oldest: number, newest: number]
  patches: Patch[]
  /** Its earlier releases have no retry loop, so finding none is no gap. */
  optional?: true
  /** Node loads only its CommonJS, which is patched even where an ES module's imports are out of reach. */
  commonJs?: true
}

/** What a call says of the library that made it. The version is unknown where an adapter is applied by hand. */
export interface Source {
  library: string
  libraryVersion: string | undefined
}

/** The patch for a CommonJS file whose one export is replaced. */
export const replacingExports = (file: string, adapter: Patch['adapter']): Patch => ({
  files: [file],
  target: 'module.exports',
  assignTo: 'module.exports',
  adapter,
})
