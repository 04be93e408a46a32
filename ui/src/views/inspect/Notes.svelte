<!-- @component What was denied, assumed or not seen. -->
<script lang="ts">
  import { sentence } from '../../lib/words';

  const { notes }: { notes: string[] } = $props();
</script>

{#if notes.length > 0}
  <ul class="stack tight quiet small">
    {#each notes as note, index (index)}<li>{sentence(note)}</li>{/each}
  </ul>
{/if}
