/**
 * Records the retries of an unchanged program: `node --require @retrylens/sdk/register app.js`.
 *
 * @module
 */
import { fileURLToPath } from 'node:url'
import { startExport } from './export/index.ts'
import { reportFault } from './recorder/warn.ts'
import { pinPreload } from './register/children.ts'
import { hookLoaderThread, isLoaderThread } from './register/esm.ts'
import { installHooks } from './register/install.ts'
import { isDisabled } from './settings.ts'

/** Each step is worth taking even if another has failed. */
function step(doing: string, work: () => unknown): void {
  try {
    work()
  } catch (fault) {
    reportFault(doing, fault)
  }
}

if (isLoaderThread()) {
  if (!isDisabled()) step('hooking the loader thread', hookLoaderThread)
} else {
  if (!isDisabled()) {
    step('starting the export', startExport)
    step('hooking the retry libraries', () => installHooks(new URL('./register/loader.js', import.meta.url)))
  }
  step('passing the preload on to children', () => pinPreload(fileURLToPath(import.meta.url)))
}
