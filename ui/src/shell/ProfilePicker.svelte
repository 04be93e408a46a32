<script lang="ts">
  import { service } from '../service/state.svelte';
  import type { Mode, Status } from '../service/types';
  import { sentence } from '../lib/words';
  import { toast } from './toast.svelte';

  const { status }: { status: Status } = $props();
  const AUTOMATIC = '';
  const chosen = $derived(status.mode.kind === 'pinned' ? status.mode.profile : AUTOMATIC);

  async function pick(select: HTMLSelectElement) {
    const profile = select.value;
    const mode: Mode = profile === AUTOMATIC ? { kind: 'auto' } : { kind: 'pinned', profile };
    try {
      await service.change({ method: 'Use', mode });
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
