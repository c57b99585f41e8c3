interface EngineError {
  type?: string
  message?: string
}

/** A lane's error is cut short for people, and carries the engine's own. */
export function engineErrorOf(error: unknown): EngineError {
  const { type, message } = ((error as Error)?.cause ?? {}) as EngineError
  // The client finds no type in a message that quotes binary data.
  return { type: type ?? message?.match(/(?<=\()[A-Z_]{6,}(?=\))/g)?.at(-1), message }
}

/** Errors of the machine's state, such as a full disk or a lack of memory. */
const PASSING =
  /SPACE|MEMORY|ALLOCATE|TOO_MANY|TIMEOUT|TOO_SLOW|CANCELLED|ABORTED|THREAD|SCHEDULE|WRITE|FSYNC|OPEN_FILE|CLOSE_FILE|ERRNO|STD_EXCEPTION|READ_?ONLY|NETWORK|ACCESS|UNKNOWN_TABLE/

/** Whether the same work may succeed later on the same data. So it may when the engine did not answer at all. */
export function isPassing(error: unknown): boolean {
  const { type } = engineErrorOf(error)
  return !type || PASSING.test(type)
}

/** Whether stored data is at fault, and not the rows of an insert. */
export function saysCorrupt(error: unknown): boolean {
  const { type = '', message = '' } = engineErrorOf(error)
  return (
    /CHECKSUM|CORRUPT|DECOMPRESS|UNKNOWN_CODEC|SIZE_COMPRESSED|CANNOT_READ_ALL_DATA/.test(type) &&
    !message.includes('While executing Native')
  )
}

/** The ends of the paths of the parts that the error names: a table's UUID, then a part's name. */
export function partsNamedIn(error: unknown): string[] {
  return [...new Set(engineErrorOf(error).message?.match(/\/[\da-f-]{36}\/\w+_\d+_\d+_\d+\//g))]
}
