<script lang="ts">
  import Dialog from '../../components/Dialog.svelte';
  import Loaded from '../../components/Loaded.svelte';
  import { call, copy } from '../../service/commands';
  import { Query } from '../../lib/query.svelte';
  import { toast } from '../../shell/toast.svelte';

  const { onclose }: { onclose: () => void } = $props();
  // Asked once, so that what is copied is what was read.
  const query = new Query(() => call({ method: 'Report' }));
  void query.refresh();

  async function onconfirm() {
    if (query.value === undefined) return false;
    await copy(query.value);
    toast.done('Copied the report');
    return true;
  }
</script>

<Dialog title="Report for your help desk" confirm="Copy" wide {onconfirm} {onclose}>
  <p class="quiet">Passwords and keys are masked. Host names and addresses are not.</p>
  <Loaded {query}>
    {#snippet children(report)}<pre>{report}</pre>{/snippet}
  </Loaded>
</Dialog>

<style>
  pre {
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
</style>
