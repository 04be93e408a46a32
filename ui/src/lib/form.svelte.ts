import type { FieldError } from '../service/types';

/** What the engine found wrong with a form. */
export class Mistakes {
  #errors = $state.raw<FieldError[]>([]);

  /** Keeps the engine's verdict, and tells whether the form passed. */
  take(errors: FieldError[]): boolean {
    this.#errors = errors;
    return errors.length === 0;
  }

  in(field: string): string | undefined {
    return this.#errors.find((error) => error.field === field)?.message;
  }
}
