import { cp, readdir, rm } from 'node:fs/promises'
import { build } from 'esbuild'
import manifest from '../package.json' with { type: 'json' }

// The SDK's source is inlined, so the installed service needs no copy of its package.
const external = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies })
const common = { bundle: true, platform: 'node', target: 'node20.19', logLevel: 'warning' } as const

const { metafile } = await build({
  ...common,
  external,
  entryPoints: { retrylens: 'cli/main.ts' },
  outdir: 'dist',
  format: 'esm',
  splitting: true,
  metafile: true,
})

await build({
  ...common,
  entryPoints: ['cli/bin.cts'],
  outfile: manifest.bin.retrylens,
  format: 'cjs',
  plugins: [
    {
      name: 'bundled-main',
      setup: (on) => on.onResolve({ filter: /main\.ts$/ }, () => ({ path: './retrylens.js', external: true })),
    },
  ],
})

// The demo's shop is a program of its own. It runs under a copy of the SDK's preload, so the SDK is built first.
await build({
  ...common,
  external,
  entryPoints: ['storefront', 'checkout', 'billing'].map((service) => `cli/demo/shop/${service}.ts`),
  outdir: 'dist/demo',
  format: 'esm',
})
for (const file of ['register.cjs', 'register/loader.js', 'THIRD_PARTY_NOTICES.txt']) {
  await cp(`sdk/dist/${file}`, `dist/demo/${file}`)
}

// A chunk's name changes with its content, so earlier builds leave theirs behind.
for (const name of await readdir('dist')) {
  if (name.endsWith('.js') && !(`dist/${name}` in metafile.outputs)) await rm(`dist/${name}`)
}
