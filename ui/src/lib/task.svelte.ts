import { sentence } from './words';

/** An operation that the user started, which may be slow and may fail. */
export class Task {
  busy = $state(false);
  error = $state<string>();

  /** A second click while the first is running does nothing. */
  async run(work: () => Promise<unknown>): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    this.error = undefined;
    try {
      await work();
    } catch (error) {
      this.error = sentence(error);
    } finally {
      this.busy = false;
    }
  }
}
