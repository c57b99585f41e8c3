/**
 * Whether a sequence ID is long and varied enough to be random. Other senders may number their calls 1, 2, 3 in each
 * process, and such an ID names a call only together with its trace or correlation ID.
 */
export function isRandomId(id: string): boolean {
  // One random hex ID in 1,800 has no letter, so only its padding gives a long counter away.
  return id.length >= 16 && !/^0{6}\d*$/.test(id)
}
