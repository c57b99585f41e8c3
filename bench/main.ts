import { existsSync, readdirSync } from 'node:fs'
import { Command } from 'commander'

interface Benchmark {
  run(options: { quick: boolean }): Promise<void>
}

const entryOf = (name: string): URL => new URL(`${name}/index.ts`, import.meta.url)
const available = readdirSync(new URL('.', import.meta.url)).filter((name) => existsSync(entryOf(name)))
/** The soak and the faults take ten minutes each, so they run only when named or when quick. */
const usual = available.filter((name) => name !== 'soak' && name !== 'faults')

const program = new Command('npm run bench --')
  .argument('[names...]', `any of: ${available.join(', ')}`)
  .option('--quick', 'tiny inputs: checks that the benchmarks run, and measures nothing useful', false)
  .action(async (names: string[], options: { quick: boolean }) => {
    const unknown = names.find((name) => !available.includes(name))
    if (unknown) program.error(`There is no benchmark "${unknown}". Choose from: ${available.join(', ')}.`)
    const defaults = options.quick ? available : usual
    for (const name of names.length > 0 ? names : defaults) {
      console.log(`\n## ${name}\n`)
      const benchmark: Benchmark = await import(entryOf(name).href)
      await benchmark.run(options)
    }
  })

await program.parseAsync()
