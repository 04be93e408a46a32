<script lang="ts">
  import type { Problem } from '../service/types';
  import { locationOf, sentence } from '../lib/words';
  import Banner from './Banner.svelte';

  const { problems }: { problems: Problem[] } = $props();
</script>

{#each problems as problem, index (index)}
  <Banner tone="warn">
    <p>{sentence(problem.message)}</p>
    {#if problem.file}<code class="quiet">{locationOf(problem)}</code>{/if}
  </Banner>
{/each}
