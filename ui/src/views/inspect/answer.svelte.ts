import { Task } from '../../lib/task.svelte';

/** The reply to the last request. A failure clears it, so that it is not mistaken for the new reply. */
export class Answer<T> extends Task {
  value = $state.raw<T>();

  /** A request that the user cancels returns null, and changes nothing. */
  async ask(question: () => Promise<T | null>): Promise<void> {
    await this.run(async () => (this.value = (await question()) ?? this.value));
    if (this.error) this.value = undefined;
  }
}

/** An empty field means that the background service uses its default. */
export function given(text: string): string | null {
  return text.trim() || null;
}

export function listed(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}
