<script lang="ts">
  import LabelledRow from './LabelledRow.svelte';
  import Locked from './Locked.svelte';
  import Switch from './Switch.svelte';

  interface Props {
    label: string;
    description: string;
    on: boolean;
    locked?: boolean;
    onchange: (on: boolean) => unknown;
  }

  const { label, description, on, locked = false, onchange }: Props = $props();
</script>

<LabelledRow {label} {description}>
  {#snippet children(describedBy)}
    {#if locked}<Locked />{/if}
    <Switch {label} {on} {onchange} {describedBy} disabled={locked} />
  {/snippet}
</LabelledRow>
