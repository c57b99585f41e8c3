/**
 * Runs the SDK's tests against other majors of the packages that it works with, on the Node that is first on PATH.
 * Each set is installed in a scratch folder, so the checkout stays as it is. Build the SDK first.
 *
 *     npx tsx scripts/test-sdk-versions.ts newest
 */
import { execFileSync } from 'node:child_process'
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Argument, Command } from 'commander'
import { LIBRARIES } from '../sdk/src/register/libraries.ts'

const AWS_CLIENT = '@aws-sdk/client-dynamodb'
/** The ecosystem's checks have packages of their own. */
const LEFT_OUT = /[\\/](?:node_modules|ecosystem)$/
/** What a library's version can change. Running beside OpenTelemetry rests on Node's HTTP modules instead. */
const LIBRARY_TESTS = ['sdk/test/libraries', '--exclude', '**/opentelemetry.test.ts']

/** Earlier majors that are still widely installed. What a set does not name is as in package.json. */
const EARLIER: Record<string, Record<string, string>> = {
  previous: {
    'p-retry': '6',
    got: '13',
    gaxios: '6',
    undici: '6',
    openai: '5',
    '@anthropic-ai/sdk': '0',
    stripe: '18',
    [AWS_CLIENT]: '3.901.0',
  },
  oldest: {
    'p-retry': '4',
    got: '11',
    gaxios: '5',
    'axios-retry': '3',
    axios: '1.6',
    openai: '4',
    '@anthropic-ai/sdk': '0.39',
    stripe: '12',
    '@grpc/grpc-js': '1.9',
    [AWS_CLIENT]: '3.600.0',
  },
  between: { 'p-retry': '5', got: '12', stripe: '14' },
}

const root = fileURLToPath(new URL('..', import.meta.url))

/** The project's dependencies that the SDK or its tests name, with their usual versions. */
function neededPackages(project: string): Record<string, string> {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const text = ['sdk/src', 'sdk/test']
    .flatMap((folder) => readdirSync(join(project, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'))
    .join('\n')
  const all = Object.entries<string>({ ...dependencies, ...devDependencies })
  return Object.fromEntries(all.filter(([name]) => text.includes(`'${name}'`) || text.includes(`'${name}/`)))
}

function newestOf(packages: Record<string, string>): Record<string, string> {
  const isWatched = (name: string): boolean =>
    LIBRARIES.some((library) => library.name === name) || name === AWS_CLIENT || name.startsWith('@opentelemetry/')
  return Object.fromEntries(Object.keys(packages).flatMap((name) => (isWatched(name) ? [[name, 'latest']] : [])))
}

function test(set: string, filters: string[], scratch: string): void {
  const project = join(scratch, 'project')
  const run = (program: string, ...args: string[]): void =>
    void execFileSync(program, args, { cwd: project, stdio: 'inherit' })
  for (const path of ['sdk', 'test', 'tsconfig.json', 'vitest.config.ts']) {
    cpSync(join(root, path), join(project, path), { recursive: true, filter: (from) => !LEFT_OUT.test(from) })
  }
  if (existsSync(join(root, '../shared'))) symlinkSync(join(root, '../shared'), join(scratch, 'shared'))

  const usual = neededPackages(project)
  const dependencies = { ...usual, ...(EARLIER[set] ?? newestOf(usual)) }
  writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module', dependencies }))
  // An earlier library may name a peer that has moved on, as openai 4 does with zod.
  run('npm', 'install', '--ignore-scripts', '--no-audit', '--no-fund', ...(EARLIER[set] ? ['--legacy-peer-deps'] : []))
  mkdirSync(join(project, 'node_modules/@retrylens'))
  symlinkSync(join(project, 'sdk'), join(project, 'node_modules/@retrylens/sdk'))

  run('node', '--version')
  for (const name of Object.keys(dependencies)) {
    console.log(name, JSON.parse(readFileSync(join(project, 'node_modules', name, 'package.json'), 'utf8')).version)
  }
  const tests = filters.length > 0 ? filters : EARLIER[set] ? LIBRARY_TESTS : ['sdk/']
  run('node', 'node_modules/vitest/vitest.mjs', 'run', ...tests)
}

new Command('test-sdk-versions')
  .addArgument(new Argument('<set>', 'which versions to install').choices(['newest', ...Object.keys(EARLIER)]))
  .argument('[filters...]', 'what to pass to vitest; default: all SDK tests for newest, else those of the libraries')
  .passThroughOptions()
  .action((set: string, filters: string[]) => {
    const scratch = mkdtempSync(join(tmpdir(), 'retrylens-versions-'))
    try {
      test(set, filters, scratch)
    } catch (error) {
      console.error((error as Error).message)
      process.exitCode = 1
    } finally {
      rmSync(scratch, { recursive: true })
    }
  })
  .parse()
