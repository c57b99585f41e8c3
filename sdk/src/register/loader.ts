import type { InitializeHook, LoadHook } from 'node:module'
import { patchLoaded } from './load.ts'
import { lookFor } from './packages.ts'

export const initialize: InitializeHook<string> = (libraries) => lookFor(JSON.parse(libraries))

/** For `module.register`, which runs this on a thread of its own. */
export const load: LoadHook = async (url, context, nextLoad) => patchLoaded(url, await nextLoad(url, context))
