<!-- @component Exactly what would be written. -->
<script lang="ts">
  import type { Preview } from '../service/types';
  import { isNewFile } from '../lib/diff';
  import { sentence } from '../lib/words';
  import Banner from './Banner.svelte';
  import Diff from './Diff.svelte';

  const { preview }: { preview: Preview } = $props();
  const ownFirst = $derived(
    preview.files.toSorted((a, b) => Number(isNewFile(a.diff)) - Number(isNewFile(b.diff))),
  );
</script>

{#each preview.cautions as caution, index (index)}
  <Banner tone="warn">{caution}</Banner>
{/each}
{#each preview.notes as note, index (index)}
  <p>{sentence(note)}</p>
{/each}
{#each ownFirst as file, index (index)}
  <Diff {file} />
{:else}
  <p class="quiet">No file needs to change.</p>
{/each}
