// State that views listen to. A view keeps none of its own, except for what it is drawing.
export class Store extends EventTarget {
  // Calls the listener now, and at each such event until the `signal` says that the view was left.
  on(name, listener, signal) {
    this.addEventListener(name, listener, { signal });
    listener();
  }

  tell(...names) {
    for (const name of names) this.dispatchEvent(new Event(name));
  }
}
