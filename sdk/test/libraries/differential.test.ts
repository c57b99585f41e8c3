import { testWithAndWithout } from './differential.ts'

testWithAndWithout(new URL('clients.cjs', import.meta.url))
testWithAndWithout(new URL('bare.cjs', import.meta.url))
