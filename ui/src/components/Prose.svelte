<!-- @component A message from the background service. Text in backticks is shown as code. -->
<script lang="ts">
  import { sentence } from '../lib/words';

  const { text }: { text: string } = $props();
</script>

{#each sentence(text).split('`') as part, index (index)}
  {#if index % 2 === 1}<code>{part}</code>{:else}{part}{/if}
{/each}
