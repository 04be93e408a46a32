import { service } from '../service/state.svelte';
import type { Offer } from '../service/types';
import { Query } from '../lib/query.svelte';
import { toast } from './toast.svelte';

export interface Proposal {
  title: string;
  /** The label of the button that gives consent. */
  confirm: string;
  /** What to say once it is done. */
  outcome: string;
  plan: () => Promise<Offer>;
}

/** The change that the user is looking over. It lives apart from the row that asked, which may go at any event. */
export const review = $state<{ pending?: Proposal }>({});

export async function accept(offer: Offer, outcome: string) {
  toast.done(outcome, await service.change({ method: 'Accept', offer: offer.id }));
}

/** A plan whose first offer has been made already. */
export function startingWith(first: Offer | undefined, plan: () => Promise<Offer>) {
  const made = first ? [first] : [];
  return async () => made.pop() ?? (await plan());
}

/** An offer on show, waiting for the user to agree. */
export class Consent {
  readonly offer: Query<Offer>;

  constructor(plan: () => Promise<Offer>) {
    this.offer = new Query(plan);
    void this.offer.refresh();
  }

  /** Carries out what is on show, and tells whether there was anything. */
  async give(outcome: string): Promise<boolean> {
    if (!this.offer.value) return false;
    try {
      await accept(this.offer.value, outcome);
      return true;
    } catch (error) {
      // An offer holds once, and the files may have moved on: show what a second try would write.
      await this.offer.refresh();
      throw error;
    }
  }
}
