<script lang="ts">
  import LabelledRow from './LabelledRow.svelte';
  import Switch from './Switch.svelte';

  interface Props {
    label: string;
    description: string;
    on: boolean;
    onchange: (on: boolean) => unknown;
  }

  const { label, description, on, onchange }: Props = $props();
</script>

<LabelledRow {label} {description}>
  {#snippet children(describedBy)}<Switch {label} {on} {onchange} {describedBy} />{/snippet}
</LabelledRow>
