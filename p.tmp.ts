import { openEmbedded } from './store/connection/embedded.ts'
import { openTestStore, record } from './store/test/open.ts'
for (let i=0;i<3;i++){ let t=Date.now(); const s = await openTestStore(); const a=Date.now()-t; await record(s,[{}]); t=Date.now(); const c=process.cpuUsage(); await s.close(); console.log(a, Date.now()-t, process.cpuUsage(c)) }
