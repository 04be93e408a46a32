<script lang="ts">
  import type { LabeledValue } from '../service/types';

  const { facts }: { facts: LabeledValue[] } = $props();
</script>

<dl>
  {#each facts as { label, value }, index (index)}
    <dt class="quiet">{label}</dt>
    <dd><code>{value}</code></dd>
  {/each}
</dl>

<style>
  dl {
    display: grid;
    grid-template-columns: fit-content(45%) minmax(0, 1fr);
    align-items: baseline;
    gap: 0.15rem 1rem;
  }
</style>
