<!-- @component A card of rows that shows the first few, and the rest on request. -->
<script lang="ts" generics="T">
  import type { Snippet } from 'svelte';
  import Button from './Button.svelte';

  const { items, first, row }: { items: T[]; first: number; row: Snippet<[T]> } = $props();
  let all = $state(false);
</script>

<ul class="card">
  {#each all ? items : items.slice(0, first) as item, index (index)}
    <li class="row">{@render row(item)}</li>
  {/each}
</ul>
{#if items.length > first}
  <div>
    <Button class="plain" aria-expanded={all} onclick={() => (all = !all)}>
      {all ? 'Show fewer' : `Show all ${items.length}`}
    </Button>
  </div>
{/if}

<style>
  li {
    padding-block: 0.5rem;
  }
</style>
