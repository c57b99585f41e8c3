// The checks in ../ecosystem/requests play the same scenes at every pace, in a bundle, and on the newest Node.
import { ONE_AT_A_TIME } from './stage.ts'
import { describeLayers, describeQueues, describeRetrying, describeSeparateCalls, testMixedFlows } from './suites.ts'

describeRetrying(process.execPath, [{ times: 10, together: true }])
describeSeparateCalls(process.execPath, [{ times: 1 }])
describeLayers(process.execPath, [ONE_AT_A_TIME])
describeQueues(process.execPath)
testMixedFlows(process.execPath, 8)
