<script lang="ts">
  import type { FileDiff } from '../service/types';
  import { diffLines, isNewFile } from '../lib/diff';
  import { counted } from '../lib/words';

  const { file }: { file: FileDiff } = $props();
  const lines = $derived(diffLines(file.diff));
  const signs = { added: '+', removed: '−', kept: '', gap: '⋯' };
</script>

<!-- A new file starts collapsed, so that it does not hide the edits to the user's own files. -->
<details open={!isNewFile(file.diff)}>
  <summary>
    <code>{file.path}</code>
    {#if isNewFile(file.diff)}<small class="quiet">new, {counted(lines.length, 'line')}</small>{/if}
  </summary>
  {#each lines as { kind, text }, index (index)}
    <div class={kind}>
      <span aria-hidden="true">{signs[kind]}</span>
      {#if kind === 'added' || kind === 'removed'}<span class="unseen">{kind}:</span>{/if}
      <pre>{text}</pre>
    </div>
  {/each}
</details>

<style>
  details {
    position: relative;
    flex: none;
    overflow: hidden;
    border: 1px solid var(--line);
    border-radius: 0.5rem;
    background: var(--surface);
  }
  summary {
    padding: 0.35rem 0.75rem;
    outline-offset: -2px;
    background: var(--hover);
  }
  [open] summary {
    border-bottom: 1px solid var(--line);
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
