<script lang="ts">
  import type { Snippet } from 'svelte';
  import Icon from './Icon.svelte';
  import StateIcon from './StateIcon.svelte';

  interface Props {
    tone: 'info' | 'ok' | 'warn' | 'fail';
    title?: string;
    children?: Snippet;
    actions?: Snippet;
  }

  const { tone, title, children, actions }: Props = $props();
</script>

<div class="banner {tone}" role={tone === 'fail' ? 'alert' : 'status'}>
  <span aria-hidden="true">
    {#if tone === 'info'}<Icon name="network" --size="18px" />{:else}<StateIcon state={tone} />{/if}
  </span>
  <div class="text">
    {#if title}<strong>{title}</strong>{/if}
    {@render children?.()}
  </div>
  {#if actions}<div class="actions">{@render actions()}</div>{/if}
</div>

<style>
  .banner {
    display: flex;
    flex-wrap: wrap;
    align-items: start;
    gap: 0.5rem 0.75rem;
    padding: 0.75rem 1rem;
    border: 1px solid transparent;
    border-radius: var(--radius);
  }
  .text {
    display: grid;
    flex: 1 1 16rem;
  }
  .actions {
    align-self: center;
    margin-left: auto;
  }
  .info {
    background: var(--accent-tint);
  }
  .ok {
    background: var(--ok-tint);
  }
  .warn {
    background: var(--warn-tint);
  }
  .fail {
    background: var(--fail-tint);
  }
</style>
