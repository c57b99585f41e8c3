import { readFileSync } from 'node:fs'
import { type Document, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml'
import type { z } from 'zod'
import type { Config } from '../../analytics/config.ts'
import { ConfigError } from './error.ts'
import { configSchema } from './schema.ts'

type Environment = Record<string, string | undefined>

export function loadConfig(path: string, env: Environment = process.env): Config {
  let text: string
  try {
    text = readFileSync(path, 'utf8')
  } catch (error) {
    throw new ConfigError(`${path}: cannot read the file (${(error as NodeJS.ErrnoException).code})`)
  }
  return parseConfig(text, path, env)
}

export function parseConfig(text: string, path = 'configuration', env: Environment = {}): Config {
  if (/[\0\uFFFD]/.test(text)) throw new ConfigError(`${path}: the file is not UTF-8; save it as UTF-8`)
  const lineCounter = new LineCounter()
  const document = parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    uniqueKeys: isRepeat,
  })
  const faults: string[] = []
  const report = (offset: number, message: string): void => {
    faults.push(`${path}, line ${lineCounter.linePos(offset).line}: ${message}`)
  }
  const stopAtFaults = (): void => {
    if (faults.length > 0) throw new ConfigError(faults.slice(0, 20).join('\n'))
  }

  // Later syntax errors mostly follow from the first.
  const [syntax] = document.errors
  if (syntax) report(syntax.pos[0], syntaxFault(syntax.message, text.slice(0, syntax.pos[1])))
  stopAtFaults()
  joinRuleLists(document)
  substitute(document, env, report)
  stopAtFaults()

  const result = configSchema.safeParse(toPlain(document, path) ?? {}, { error: plainMessage })
  for (const issue of result.error?.issues ?? []) {
    const paths = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path]
    for (const keys of paths) report(offsetOf(document, keys), `${keyName(keys)}: ${issue.message}`)
  }
  stopAtFaults()
  return result.data as Config
}

/** Each backtest gives a `rules` list to paste, so that key alone may be repeated. */
function isRepeat(one: unknown, other: unknown): boolean {
  return isScalar(one) && isScalar(other) && one.value === other.value && one.value !== 'rules'
}

function joinRuleLists({ contents }: Document): void {
  if (!isMap(contents)) return
  const pairs = contents.items.filter(({ key }) => isScalar(key) && key.value === 'rules')
  const written = pairs.filter(({ value }) => value !== null && !(isScalar(value) && value.value === null))
  // One that is no list stays, for the schema to refuse.
  const kept = written.find(({ value }) => !isSeq(value)) ?? written[0]
  if (isSeq(kept?.value)) kept.value.items = written.flatMap(({ value }) => (isSeq(value) ? value.items : []))
  contents.items = contents.items.filter((pair) => pair === kept || !pairs.includes(pair))
}

function syntaxFault(message: string, textBefore: string): string {
  const hint = textBefore.endsWith('${') ? `. Inside { } or [ ], put quotes around \${NAME}` : ''
  if (/:\u00a0/.test(textBefore)) return 'a colon is followed by a no-break space; type an ordinary space instead'
  // After a colon the parser quotes the text that it met.
  return `${message.replace(/: .*/s, '')}${hint}`
}

/** Values are replaced after parsing, so a variable's text can never be read as YAML. */
function substitute(document: Document, env: Environment, report: (offset: number, message: string) => void): void {
  visit(document, {
    Alias(_, node) {
      if (node.resolve(document)) return
      report(node.range?.[0] ?? 0, 'a value that starts with * must be in quotes, or name an anchor above it')
    },
    Scalar(key, node, parents) {
      if (key === 'key') return
      // `service: 1.10` and `routingKey: 0123` must keep their spelling.
      if (typeof node.value === 'number' && String(node.value) !== node.source && isTextKey(parents.at(-1))) {
        node.value = node.source
      }
      if (typeof node.value !== 'string') return
      node.value = node.value.replace(/\$(\$?)\{(\w+)\}/g, (whole, escaped: string, name: string) => {
        if (escaped) return whole.slice(1)
        const message = `${keyOf(parents.at(-1))}: the environment variable ${name} is not set`
        if (env[name] === undefined) report(node.range?.[0] ?? 0, message)
        return env[name] ?? ''
      })
    },
  })
}

function keyOf(pair: unknown): string {
  return isPair(pair) ? String(pair.key) : 'list item'
}

function isTextKey(pair: unknown): boolean {
  return !['threshold', 'minAttempts'].includes(keyOf(pair))
}

function toPlain(document: Document, path: string): unknown {
  try {
    return document.toJS()
  } catch (error) {
    throw new ConfigError(`${path}: ${(error as Error).message}`)
  }
}

function plainMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {})
    return `is not a known key; the keys here are ${known.join(', ')}`
  }
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}`
  if (issue.code !== 'invalid_type') return undefined
  if (issue.input === undefined) return 'is required'
  const names: Record<string, string> = { array: 'a list', object: 'a set of keys and values', string: 'text' }
  return `must be ${names[issue.expected] ?? issue.expected}`
}

function keyName(keys: readonly PropertyKey[]): string {
  const name = keys.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('')
  return name.slice(1) || 'the file'
}

/** Where the key is written or, if it is missing, the nearest thing around it. */
function offsetOf(document: Document, keys: readonly PropertyKey[]): number {
  if (keys.length === 0) return 0
  const parent = document.getIn(keys.slice(0, -1), true)
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === keys.at(-1))?.key
    : document.getIn(keys, true)
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, keys.slice(0, -1))
}
