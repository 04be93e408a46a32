<!-- @component Shows `on`, and only asks for a change: it never shows a state that the background service refused. -->
<script lang="ts">
  import { Task } from '../lib/task.svelte';
  import { toast } from '../shell/toast.svelte';

  interface Props {
    on: boolean;
    label: string;
    describedBy?: string;
    disabled?: boolean;
    onchange: (on: boolean) => unknown;
  }

  const { on, label, describedBy, disabled, onchange }: Props = $props();
  const task = new Task();

  async function onclick() {
    await task.run(() => Promise.resolve(onchange(!on)));
    if (task.error) toast.failed(task.error);
  }
</script>

<button
  type="button"
  role="switch"
  aria-checked={on}
  aria-label={label}
  aria-describedby={describedBy}
  aria-busy={task.busy}
  {disabled}
  {onclick}
></button>

<style>
  button {
    justify-content: start;
    width: 38px;
    min-height: 22px;
    padding: 1px;
    border-color: transparent;
    border-radius: 11px;
    background-color: color-mix(in srgb, var(--quiet) 60%, var(--surface));
    transition: background-color 0.15s;
  }
  button::before {
    content: '';
    width: 18px;
    height: 18px;
    border-radius: 50%;
    background: #fff;
    box-shadow: 0 1px 2px #0004;
    outline: 1px solid transparent;
    transition: transform 0.15s;
  }
  [aria-checked='true'] {
    background-color: var(--accent);
  }
  [aria-checked='true']::before {
    transform: translateX(16px);
  }
  [aria-busy='true']::before {
    transform: translateX(8px);
  }
</style>
