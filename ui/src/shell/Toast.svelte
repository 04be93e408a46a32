<script lang="ts">
  import Button from '../components/Button.svelte';
  import StateIcon from '../components/StateIcon.svelte';
  import { sentence } from '../lib/words';
  import { toast } from './toast.svelte';
</script>

<!-- A live region is announced only if it is there before its text. -->
<div aria-live="polite">
  {#if toast.message}
    {const { tone, title, notes } = $derived(toast.message)}
    <div class="toast row">
      <StateIcon state={tone} label={tone === 'ok' ? 'Done' : 'Error'} />
      <div class="grow">
        <strong>{title}</strong>
        {#each notes as note, index (index)}<p class="quiet">{sentence(note)}</p>{/each}
      </div>
      <Button class="icon" icon="close" aria-label="Dismiss" onclick={() => toast.dismiss()} />
    </div>
  {/if}
</div>

<style>
  .toast {
    position: fixed;
    right: 1.2rem;
    bottom: var(--toast-bottom, 1.2rem);
    max-width: min(32rem, 100vw - 2.4rem);
    padding: 0.6rem 0.6rem 0.6rem 1rem;
    border-radius: var(--radius);
    background: var(--surface);
    box-shadow: var(--shadow);
  }
  /* Clear of the wizard's buttons. */
  :global(body:has(.wizard)) {
    --toast-bottom: 5rem;
  }
  .grow {
    max-height: 40vh;
    overflow-y: auto;
  }
</style>
