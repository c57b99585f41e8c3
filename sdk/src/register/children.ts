import Module, { syncBuiltinESMExports } from 'node:module'
import { pathToFileURL } from 'node:url'
import threads, { type WorkerOptions } from 'node:worker_threads'

const NAME = '@retrylens/sdk/register'
/** A preload flag with the package's name, or with a relative path into the package. */
const PRELOAD = new RegExp(
  String.raw`(?<=^|\s)(--import|--require|-r)(?:=|\s+)("?)(?:${NAME}|\.[^\s"]*@retrylens/sdk/dist/register\.c?js)\2(?=\s|$)`,
  'g',
)

/** A flag that finds this preload from any folder. */
function pinnedFlag(flag: string, path: string): [flag: string, value: string] {
  const inFormat = (extension: string): string => path.replace(/\.c?js$/, extension)
  return flag === '--import' ? [flag, pathToFileURL(inFormat('.js')).href] : ['--require', inFormat('.cjs')]
}

function pinnedArguments(words: string[], path: string): string[] {
  const pinned = [...words]
  for (const [index, word] of words.entries()) {
    const isJoined = word.includes('=')
    const text = isJoined ? word : `${word} ${words[index + 1]}`
    const [found] = text.matchAll(PRELOAD)
    if (found?.[0] !== text) continue
    const [flag, value] = pinnedFlag(found[1] as string, path)
    if (isJoined) pinned[index] = `${flag}=${value}`
    else pinned[index + 1] = value
  }
  return pinned
}

/** A worker refuses the flags that belong to the process, and names them after a colon. */
function withoutRefused(words: string[], error: unknown): string[] | undefined {
  const { code, message } = error as NodeJS.ErrnoException
  const refused = code === 'ERR_WORKER_INVALID_EXEC_ARGV' ? message.slice(message.indexOf(': ') + 2).split(', ') : []
  const flagOf = (word: string, index: number): string => (word.startsWith('-') ? word : (words[index - 1] ?? word))
  const kept = words.filter((word, index) => !refused.includes(flagOf(word, index)))
  return kept.length < words.length ? kept : undefined
}

/** Unless it is given flags, a thread takes those that Node parsed at the start, which cannot be changed. */
function pinForThreads(words: string[]): void {
  const { Worker } = threads
  let execArgv = words
  const construct = (_: unknown, given: [string, WorkerOptions?], kind: NewableFunction): object => {
    const [file, options] = given
    if (options?.execArgv) return Reflect.construct(Worker, given, kind)
    for (;;) {
      try {
        return Reflect.construct(Worker, [file, { ...options, execArgv }], kind)
      } catch (error) {
        const kept = withoutRefused(execArgv, error)
        if (!kept) throw error
        execArgv = kept
      }
    }
  }
  threads.Worker = new Proxy<typeof Worker>(Worker, { construct })
  Worker.prototype.constructor = threads.Worker

  // The thread of `module.register` takes no flags, but has started by the time that returns.
  const home = process.cwd()
  Module.register = new Proxy(Module.register, {
    apply(register, self, given) {
      const current = process.cwd()
      const moves = current !== home && threads.isMainThread
      if (moves) process.chdir(home)
      try {
        return Reflect.apply(register, self, given)
      } finally {
        if (moves) process.chdir(current)
      }
    },
  })
  syncBuiltinESMExports()
}

/**
 * Children and workers inherit the flag that loaded us. In another folder they would not find the package, and would
 * die, so its name is replaced with its `path`.
 */
export function pinPreload(path: string): void {
  const { NODE_OPTIONS: options = '' } = process.env
  const pinnedOptions = options.replace(PRELOAD, (_, found) => {
    const [flag, value] = pinnedFlag(found, path)
    // Some tools split this variable at spaces, and pass quotes on.
    return `${flag} ${/[\s"\\]/.test(value) ? JSON.stringify(value) : value}`
  })
  const words = pinnedArguments(process.execArgv, path)
  if (pinnedOptions === options && words.join() === process.execArgv.join()) return
  if (options) process.env.NODE_OPTIONS = pinnedOptions
  process.execArgv.splice(0, words.length, ...words)
  pinForThreads(words)
}
