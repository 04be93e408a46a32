<!-- @component One of the kubeconfig's contexts. Unless it is `optional`, the current one is picked at first. -->
<script lang="ts">
  import { call } from '../../service/commands';
  import { live } from '../../service/live.svelte';
  import Choice from './Choice.svelte';

  let { value = $bindable(), optional = false }: { value: string; optional?: boolean } = $props();
  const contexts = live(() => call({ method: 'Contexts' }));
  const names = $derived(contexts.value ?? []);
  const options = $derived([
    ...(optional || names.length === 0 ? [['', 'None'] as const] : []),
    ...names.map((name) => [name, name] as const),
  ]);

  $effect(() => {
    if (contexts.value && !names.includes(value)) value = optional ? '' : (names[0] ?? '');
  });
</script>

<Choice label="Context" bind:value {options} />
