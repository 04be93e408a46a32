<script lang="ts">
  import type { Snippet } from 'svelte';
  import Icon, { type IconName } from './Icon.svelte';

  const { icon, title, children }: { icon: IconName; title: string; children: Snippet } = $props();
</script>

<div>
  <Icon name={icon} --size="28px" />
  <strong>{title}</strong>
  <p>{@render children()}</p>
</div>

<style>
  div {
    display: grid;
    justify-items: center;
    gap: 0.4rem;
    padding: 2rem 1.5rem;
    border: 1px dashed var(--outline);
    border-radius: var(--radius);
    color: var(--quiet);
    text-align: center;
  }
  strong {
    color: var(--text);
  }
  p {
    max-width: 32rem;
  }
</style>
