<script lang="ts">
  import { engine } from '../engine/state.svelte';
  import type { Mode, Status } from '../engine/types';
  import { sentence } from '../lib/words';
  import { toast } from './toast.svelte';

  const { status }: { status: Status } = $props();
  const AUTOMATIC = '';
  const chosen = $derived(status.mode.kind === 'pinned' ? status.mode.profile : AUTOMATIC);

  async function pick(select: HTMLSelectElement) {
    const profile = select.value;
    const mode: Mode = profile === AUTOMATIC ? { kind: 'auto' } : { kind: 'pinned', profile };
    try {
      await engine.change({ method: 'Use', mode });
    } catch (error) {
      select.value = chosen;
      toast.failed(sentence(error));
    }
  }
</script>

<select aria-label="Profile" value={chosen} onchange={(event) => pick(event.currentTarget)}>
  <option value={AUTOMATIC}>Automatic</option>
  {#each status.profiles as name (name)}<option value={name}>{name}</option>{/each}
</select>
