<script lang="ts">
  import type { Problem } from '../service/types';
  import { placeOf, sentence } from '../lib/words';
  import Banner from './Banner.svelte';

  const { problems }: { problems: Problem[] } = $props();
</script>

{#each problems as problem, index (index)}
  <Banner tone="warn">
    <p>{sentence(problem.message)}</p>
    {#if problem.file}<code class="quiet">{placeOf(problem)}</code>{/if}
  </Banner>
{/each}
