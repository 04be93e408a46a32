<script lang="ts">
  import Button from './Button.svelte';

  let { label, open = $bindable() }: { label: string; open: boolean } = $props();
</script>

<Button
  class="icon"
  icon={open ? 'collapse' : 'expand'}
  aria-label={label}
  aria-expanded={open}
  onclick={() => (open = !open)}
/>
