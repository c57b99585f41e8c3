export interface Slot<T> {
  get(host: object): T | undefined
  set(host: object, value: T): void
}

class Host {
  constructor(host: object) {
    // biome-ignore lint/correctness/noConstructorReturn: a subclass then adds its private fields to this object
    return host
  }
}

/**
 * A place for a value on objects that are not ours. A property would show in the application's logs, and entries in a
 * WeakMap burden every garbage collection, so it is a private field.
 */
export function hiddenSlot<T>(): Slot<T> {
  class Stamp extends Host {
    #value: T | undefined

    static get(host: object): T | undefined {
      return #value in host ? host.#value : undefined
    }

    static set(host: object, value: T): void {
      const stamped = #value in host ? host : new Stamp(host)
      stamped.#value = value
    }
  }
  return Stamp
}
