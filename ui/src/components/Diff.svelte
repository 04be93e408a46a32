<script lang="ts">
  import type { FileDiff } from '../engine/types';
  import { diffLines } from '../lib/diff';

  const { file }: { file: FileDiff } = $props();
  const lines = $derived(diffLines(file.diff));
  const signs = { added: '+', removed: '−', kept: '', gap: '⋯' };
</script>

<figure>
  <figcaption><code>{file.path}</code></figcaption>
  {#each lines as { kind, text }, index (index)}
    <div class={kind}>
      <span aria-hidden="true">{signs[kind]}</span>
      {#if kind === 'added' || kind === 'removed'}<span class="unseen">{kind}:</span>{/if}
      <pre>{text}</pre>
    </div>
  {/each}
</figure>

<style>
  figure {
    position: relative;
    flex: none;
    overflow: hidden;
    border: 1px solid var(--line);
    border-radius: 0.5rem;
    background: var(--surface);
  }
  figcaption {
    padding: 0.35rem 0.75rem;
    border-bottom: 1px solid var(--line);
    background: var(--hover);
  }
  div {
    display: grid;
    grid-template-columns: 1.8rem minmax(0, 1fr);
    padding-right: 0.75rem;
    color: var(--quiet);
  }
  span {
    text-align: center;
    -webkit-user-select: none;
    user-select: none;
  }
  .added {
    background: var(--ok-tint);
    color: var(--text);
  }
  .removed {
    background: var(--fail-tint);
    color: var(--text);
  }
  /* A kubeconfig's neighbouring line is often a whole certificate. */
  .kept pre {
    overflow: hidden;
    white-space: pre;
    text-overflow: ellipsis;
  }
</style>
