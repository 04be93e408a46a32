<!-- @component What was denied, assumed or not seen. -->
<script lang="ts">
  import Prose from '../../components/Prose.svelte';

  const { notes }: { notes: string[] } = $props();
</script>

{#if notes.length > 0}
  <ul class="stack tight quiet small">
    {#each notes as note, index (index)}<li><Prose text={note} /></li>{/each}
  </ul>
{/if}
