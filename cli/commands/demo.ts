import { Command } from 'commander'
import { flag, wholeNumber } from '../store-options.ts'

export function demoCommand(): Command {
  return new Command('demo')
    .description('run the service on scratch data, with a small shop whose payments provider goes down')
    .addOption(flag('--port <port>', 'the port to listen on').default(4318).argParser(wholeNumber(0, 65_535)))
    .action(({ port }: { port: number }) => runDemo(port))
}

async function runDemo(port: number): Promise<void> {
  const ending = new AbortController()
  const end = (): void => ending.abort()
  process.on('SIGINT', end).on('SIGTERM', end).on('SIGHUP', end)
  // Once nobody reads the output, it ends.
  process.stdout.on('error', end)
  console.log('Starting the demo on scratch data...')
  const [{ startDemo }, { narrate }] = await Promise.all([import('../demo/index.ts'), import('../demo/narration.ts')])
  const demo = await startDemo({ port })
  try {
    if (!ending.signal.aborted) await narrate(demo, ending.signal)
  } catch (error) {
    if (!ending.signal.aborted) throw error
  } finally {
    await demo.stop()
  }
  console.log('The demo has stopped, and its data is removed.')
}
