import { untrack } from 'svelte';
import { Query } from '../lib/query.svelte';
import { service } from './state.svelte';

/** A query that is asked again after each event and change, for as long as the calling component lives. */
export function live<T>(ask: () => Promise<T>): Query<T> {
  const query = new Query(ask);
  $effect(() => {
    if (service.revision > 0) untrack(() => void query.refresh());
  });
  return query;
}
