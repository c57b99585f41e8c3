/** One line for each fault. It names keys and never quotes the file, which may hold secrets. */
export class ConfigError extends Error {}
