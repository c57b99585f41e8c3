import { promisify } from 'node:util'
import { allowFrames, restoreFrames } from '../recorder/frames.ts'
import { reportFault } from '../recorder/index.ts'

type Method = (this: unknown, ...args: unknown[]) => unknown
export type Undo = () => void

/** A fault of ours must not reach the application, where one in a channel's subscriber would end the process. */
export function guarded<A, B, C>(listener: (a: A, b: B, c: C) => void): (a: A, b?: B, c?: C) => void {
  return (a, b, c) => {
    try {
      listener(a, b as B, c as C)
    } catch (fault) {
      reportFault('watching a request', fault)
    }
  }
}

/** Replaces a method, and keeps its name, length and attributes. Undoing it spares whatever was put on top since. */
export function replaceMethod(owner: object, name: string, wrap: (original: Method) => Method): Undo {
  const own = Object.getOwnPropertyDescriptor(owner, name)
  const present: Method = Reflect.get(owner, name)
  // An inherited method is looked up at each call, since others patch it too, as `node:domain` does with `emit`.
  const inherited: Method = function (...args) {
    return Object.getPrototypeOf(owner)[name].apply(this, args)
  }
  const value = wrap(own ? present : inherited)
  Object.defineProperties(value, { name: { value: present.name }, length: { value: present.length } })
  Reflect.defineProperty(owner, name, { value, writable: true, configurable: true, enumerable: own?.enumerable })
  return () => {
    if (Reflect.get(owner, name) !== value) return
    if (own) Reflect.defineProperty(owner, name, own)
    else Reflect.deleteProperty(owner, name)
  }
}

/** Tells `listener` of each call of a method, with its first two arguments, just before it runs. */
export function beforeMethod<Self, A, B>(
  owner: object,
  name: string,
  listener: (self: Self, a: A, b: B) => void,
): Undo {
  const tell = guarded(listener)
  const frames = Object.hasOwn(owner, name) ? 1 : 2
  return replaceMethod(
    owner,
    name,
    (original) =>
      function (...args) {
        tell(this as Self, args[0] as A, args[1] as B)
        const limit = allowFrames(frames)
        try {
          return original.apply(this, args)
        } finally {
          restoreFrames(limit, frames)
        }
      },
  )
}

/** Runs a method and shows its result to `listener`. */
export function afterMethod<Self, Result>(
  owner: object,
  name: string,
  listener: (result: Result, self: Self, first: unknown) => void,
): Undo {
  const tell = guarded(listener)
  return replaceMethod(owner, name, (original) => {
    const wrapper = function (this: unknown, ...args: unknown[]): unknown {
      const limit = allowFrames(1)
      try {
        const result = original.apply(this, args)
        tell(result as Result, this as Self, args[0])
        return result
      } finally {
        restoreFrames(limit, 1)
      }
    }
    const promised: unknown = Reflect.get(original, promisify.custom)
    return promised ? Object.defineProperty(wrapper, promisify.custom, { value: promised }) : wrapper
  })
}

export const undoAll =
  (undos: Undo[]): Undo =>
  () => {
    for (const undo of undos.splice(0).reverse()) undo()
  }
