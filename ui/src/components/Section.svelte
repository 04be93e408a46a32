<script lang="ts">
  import type { Snippet } from 'svelte';

  interface Props {
    title: string;
    actions?: Snippet;
    children: Snippet;
  }

  const { title, actions, children }: Props = $props();
  const id = $props.id();
</script>

<section class="stack" aria-labelledby={id}>
  <div class="row">
    <h2 {id} class="grow quiet">{title}</h2>
    {@render actions?.()}
  </div>
  {@render children()}
</section>

<style>
  section {
    gap: 0.5rem;
  }
</style>
