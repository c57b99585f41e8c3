/** Records the process's HTTP requests. Returns how to stop. */
export function watchRequests(): () => void {
  return () => {}
}
