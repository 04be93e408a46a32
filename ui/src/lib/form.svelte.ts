import type { FieldError } from '../service/types';

/** The background service's validation errors for a form. */
export class Mistakes {
  #errors = $state.raw<FieldError[]>([]);

  /** Stores the errors, and returns whether the form is valid. */
  take(errors: FieldError[]): boolean {
    this.#errors = errors;
    return errors.length === 0;
  }

  in(field: string): string | undefined {
    return this.#errors.find((error) => error.field === field)?.message;
  }
}
