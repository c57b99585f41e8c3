import { existsSync, realpathSync } from 'node:fs'
import Module, { syncBuiltinESMExports } from 'node:module'
import { pathToFileURL } from 'node:url'
import threads, { type WorkerOptions } from 'node:worker_threads'

const PRELOAD_FLAG = /(?<=^|\s)(--import|--require|-r)(=|\s+)("?)([^\s"]+)\3(?=\s|$)/g

/** The flag's value as it can be found from any folder, if it is the package's name or a relative path to `path`. */
function pinned(flag: string, value: string, path: string): string {
  const place = (extension: string): string => path.replace(/\.c?js$/, extension)
  if (value === '@retrylens/sdk/register') {
    return flag === '--import' ? pathToFileURL(place('.js')).href : place('.cjs')
  }
  const isOurs = value.startsWith('.') && existsSync(value) && realpathSync(value) === path
  if (!isOurs) return value
  return flag === '--import' ? pathToFileURL(path).href : path
}

function pinnedOptions(options: string, path: string): string {
  return options.replace(PRELOAD_FLAG, (whole, flag, separator, _quote, value) => {
    const place = pinned(flag, value, path)
    // Some tools split this variable at spaces and pass quotes on, so there are none unless they are needed.
    return place === value ? whole : flag + separator + (/[\s"\\]/.test(place) ? JSON.stringify(place) : place)
  })
}

function pinnedArguments(words: string[], path: string): string[] {
  return words.map((word, index) => {
    const previous = words[index - 1] ?? ''
    if (/^(--import|--require|-r)$/.test(previous)) return pinned(previous, word, path)
    return word.replace(/^(--import|--require)=(.*)/, (_, flag, value) => `${flag}=${pinned(flag, value, path)}`)
  })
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
  const newOptions = pinnedOptions(options, path)
  const words = pinnedArguments(process.execArgv, path)
  if (newOptions === options && words.join() === process.execArgv.join()) return
  if (options) process.env.NODE_OPTIONS = newOptions
  process.execArgv.splice(0, words.length, ...words)
  pinForThreads(words)
}
