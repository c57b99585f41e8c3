/** A refusal that the asker can act on. Its message is written for them. */
export class DomainError extends Error {
  /** The parameter or field at fault. */
  readonly parameter: string | undefined

  constructor(message: string, parameter?: string) {
    super(message)
    this.parameter = parameter
  }
}

export class InvalidInputError extends DomainError {}

export class NotFoundError extends DomainError {}

/** The request is fine in itself, but does not fit what is stored. */
export class ConflictError extends DomainError {}
