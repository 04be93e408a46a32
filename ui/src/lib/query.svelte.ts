import { sentence } from './words';

/** A reply from the background service. The last one stays visible while the next is loading. */
export class Query<T> {
  value = $state.raw<T>();
  error = $state<string>();
  readonly #ask: () => Promise<T>;
  #running: Promise<void> | undefined;
  #stale = false;

  constructor(ask: () => Promise<T>) {
    this.#ask = ask;
  }

  /** Asks again. A burst of calls costs two requests, and resolves with an answer newer than all of them. */
  refresh(): Promise<void> {
    this.#stale = true;
    return (this.#running ??= this.#catchUp());
  }

  async #catchUp() {
    while (this.#stale) {
      this.#stale = false;
      try {
        this.value = await this.#ask();
        this.error = undefined;
      } catch (error) {
        this.error = sentence(error);
      }
    }
    this.#running = undefined;
  }
}
