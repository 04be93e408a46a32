<!-- @component The active profile, why it was chosen, and the on/off switch. -->
<script lang="ts">
  import Switch from '../components/Switch.svelte';
  import { service } from '../service/state.svelte';
  import type { Status } from '../service/types';
  import { capitalised } from '../lib/words';
  import ProfilePicker from './ProfilePicker.svelte';

  const { status }: { status: Status } = $props();
  const on = $derived(status.mode.kind !== 'off');
  const reason = $derived(on ? capitalised(status.reason) : 'Your own settings apply');
</script>

<header class="row">
  <div class="grow" aria-live="polite">
    <p>
      {#if on}
        <strong>{status.profile}</strong>
        <span class="quiet" title={status.proxy}>· {status.proxy}</span>
      {:else}
        <strong>Clearway is off</strong>
      {/if}
    </p>
    <p class="quiet small" title={reason}>{reason}</p>
  </div>
  {#if on}<div class="picker"><ProfilePicker {status} /></div>{/if}
  <span aria-hidden="true">{on ? 'On' : 'Off'}</span>
  <Switch label="Clearway" {on} onchange={(on) => service.change({ method: 'Switch', on })} />
</header>

<style>
  header {
    padding: 0.7rem clamp(1rem, 3vw, 2rem);
    border-bottom: 1px solid var(--line);
    background: var(--surface);
  }
  p {
    overflow: hidden;
    white-space: nowrap;
    text-overflow: ellipsis;
  }
  .picker {
    flex: none;
    width: 9.5rem;
    margin-right: 0.4rem;
  }
</style>
