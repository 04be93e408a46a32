<script lang="ts">
  import type { Snippet } from 'svelte';

  interface Props {
    title: string;
    lead?: string;
    actions?: Snippet;
    children: Snippet;
  }

  const { title, lead, actions, children }: Props = $props();
</script>

<div class="page stack loose">
  <header>
    <h1 tabindex="-1" aria-live="polite">{title}</h1>
    {#if actions}<div class="actions">{@render actions()}</div>{/if}
    {#if lead}<p class="quiet">{lead}</p>{/if}
  </header>
  {@render children()}
</div>

<style>
  .page {
    max-width: 66rem;
    margin-inline: auto;
    padding: 1.4rem clamp(1rem, 3vw, 2rem) 2rem;
  }
  header {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    justify-content: space-between;
    gap: 0.35rem 1rem;
  }
  h1 {
    min-height: 2.2rem;
    padding-top: 0.22rem;
  }
  p {
    flex-basis: 100%;
  }
</style>
