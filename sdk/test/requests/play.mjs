// Each scene is an export of the program. Given its server's URL, its input and a second server's URL, it
// returns the function that makes one call.
const [program, script, other] = process.argv.slice(2)
const { default: scenes } = await import(program)
const errors = []
for (const { name, url, times = 1, together, input } of JSON.parse(script)) {
  const run = async () => {
    const call = await scenes[name](url, input, other)
    if (together) await Promise.all(Array.from({ length: times }, (_, index) => call(index)))
    else for (let index = 0; index < times; index++) await call(index)
  }
  errors.push(
    await run().then(
      () => null,
      (error) => String(error?.stack ?? error),
    ),
  )
}
console.log(JSON.stringify(errors))
