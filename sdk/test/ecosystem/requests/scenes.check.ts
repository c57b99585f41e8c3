import { describe } from 'vitest'
import { FIFTY_AT_ONCE } from '../../requests/stage.ts'
import {
  describeLayers,
  describeRetrying,
  describeSeparateCalls,
  programOf,
  testMixedFlows,
} from '../../requests/suites.ts'
import { bundleOf, NODES } from './setting.ts'

const bundle = bundleOf(programOf('retrying'))

describe.each(NODES)('on %s', (_, node) => {
  describeRetrying(node)
  describeRetrying(node, undefined, bundle)
  describeSeparateCalls(node, [{ times: 1 }, { ...FIFTY_AT_ONCE, input: 'few' }])
  describeLayers(node)
  testMixedFlows(node, 25)
})
