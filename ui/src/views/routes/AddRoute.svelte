<script lang="ts">
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import { service } from '../../service/state.svelte';
  import { Mistakes } from '../../lib/form.svelte';

  const { onclose }: { onclose: () => void } = $props();
  const mistakes = new Mistakes();
  const route = $state({ url: '', name: '' });

  const onconfirm = async () =>
    mistakes.take(await service.change({ method: 'AddRoute', ...route }));
</script>

<Dialog title="Add a route" confirm="Add" {onconfirm} {onclose}>
  <p class="quiet">Clearway checks this address on every network, and tells you when it breaks.</p>
  <Field
    label="Web address"
    placeholder="https://wiki.example.com/"
    bind:value={route.url}
    error={mistakes.in('url')}
  />
  <Field label="Name" placeholder="Optional" bind:value={route.name} error={mistakes.in('name')} />
</Dialog>
