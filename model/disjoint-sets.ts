/** Keys that are joined two at a time. Two keys are in one set when `find` gives the same answer for both. */
export class DisjointSets<Key> {
  readonly #parents = new Map<Key, Key>()

  find(key: Key): Key {
    let root = key
    for (let parent = this.#parents.get(root); parent !== undefined; parent = this.#parents.get(root)) root = parent
    if (root !== key) this.#parents.set(key, root)
    return root
  }

  join(one: Key, other: Key): void {
    const [root, otherRoot] = [this.find(one), this.find(other)]
    if (root !== otherRoot) this.#parents.set(root, otherRoot)
  }
}
