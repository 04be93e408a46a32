<!-- @component Exactly what would be written. -->
<script lang="ts">
  import type { Preview } from '../engine/types';
  import { sentence } from '../lib/words';
  import Diff from './Diff.svelte';

  const { preview }: { preview: Preview } = $props();
</script>

{#each preview.notes as note, index (index)}
  <p>{sentence(note)}</p>
{/each}
{#each preview.files as file, index (index)}
  <Diff {file} />
{:else}
  <p class="quiet">No file needs to change.</p>
{/each}
