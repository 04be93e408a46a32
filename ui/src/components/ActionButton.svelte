<!-- @component A button for work that takes time: it shows progress, and reports a failure. -->
<script lang="ts">
  import type { HTMLButtonAttributes } from 'svelte/elements';
  import { Task } from '../lib/task.svelte';
  import { toast } from '../shell/toast.svelte';
  import Button from './Button.svelte';
  import type { IconName } from './Icon.svelte';

  interface Props extends HTMLButtonAttributes {
    action: () => Promise<unknown>;
    icon?: IconName;
    busy?: boolean;
  }

  const { action, busy = false, ...rest }: Props = $props();
  const task = new Task();

  async function onclick() {
    await task.run(action);
    if (task.error) toast.failed(task.error);
  }
</script>

<Button busy={busy || task.busy} {onclick} {...rest} />
