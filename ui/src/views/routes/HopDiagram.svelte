<!-- @component The path from client to server, and where it breaks. -->
<script lang="ts">
  import Icon from '../../components/Icon.svelte';
  import type { LinkState, PathNode } from '../../service/types';

  const { path }: { path: PathNode[] } = $props();
  const spoken: Record<LinkState, string> = {
    ok: 'reaches',
    broken: 'cannot reach',
    untried: 'did not try',
  };
</script>

<ol class="small" aria-label="Path">
  {#each path as { label, link }, index (index)}
    <li class={link}>
      {#if index > 0}
        <span class="link" role="img" aria-label={spoken[link]}>
          {#if link === 'broken'}<Icon name="close" --size="14px" />{/if}
        </span>
      {/if}
      <span class="stop" title={label}>{label}</span>
    </li>
  {/each}
</ol>

<style>
  ol {
    display: flex;
    flex-wrap: wrap;
    row-gap: 0.3rem;
  }
  li {
    display: flex;
    align-items: center;
    max-width: min(100%, 26rem);
  }
  .stop {
    padding: 0.1rem 0.6rem;
    overflow: hidden;
    border: 1px solid var(--line);
    border-radius: 1rem;
    background: var(--hover);
    white-space: nowrap;
    text-overflow: ellipsis;
  }
  .link {
    display: flex;
    flex: none;
    align-items: center;
    width: 2rem;
    color: var(--ok);
  }
  .link::before,
  .broken .link::after {
    content: '';
    flex: 1;
    border-top: 2px solid;
  }
  .link > :global(svg) {
    stroke-width: 2.4;
  }
  .broken .link {
    width: 3.2rem;
    color: var(--fail);
  }
  .broken .stop {
    border-color: color-mix(in srgb, var(--fail) 45%, transparent);
    background: var(--fail-tint);
  }
  .untried .link::before {
    border-top: 2px dotted var(--outline);
  }
  .untried .stop {
    border: 1px dashed var(--outline);
    background: none;
    color: var(--quiet);
  }
</style>
