import { Task } from '../../lib/task.svelte';

/** The engine's answer to the last question, which a failure takes away: it would pass for the new one. */
export class Answer<T> extends Task {
  value = $state.raw<T>();

  /** A question that the user calls off gives null, and changes nothing. */
  async ask(question: () => Promise<T | null>): Promise<void> {
    await this.run(async () => (this.value = (await question()) ?? this.value));
    if (this.error) this.value = undefined;
  }
}

/** An empty field leaves the choice to the engine. */
export function given(text: string): string | null {
  return text.trim() || null;
}

export function listed(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}
