/** A command cannot start as it was asked to. The message is one sentence for the operator. */
export class SetupError extends Error {}
