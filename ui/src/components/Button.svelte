<script lang="ts">
  import type { HTMLButtonAttributes } from 'svelte/elements';
  import Icon, { type IconName } from './Icon.svelte';
  import Spinner from './Spinner.svelte';

  interface Props extends HTMLButtonAttributes {
    icon?: IconName;
    /** A busy button stays enabled, or it would lose the keyboard's focus. */
    busy?: boolean;
  }

  const { icon, busy = false, children, ...rest }: Props = $props();
</script>

<button type="button" title={children ? undefined : rest['aria-label']} aria-busy={busy} {...rest}>
  {#if busy}<Spinner />{:else if icon}<Icon name={icon} />{/if}
  {@render children?.()}
</button>
