<!-- @component A route's best automatic fix, if it has one: apply it, or look at its diff first. -->
<script lang="ts">
  import ActionButton from '../../components/ActionButton.svelte';
  import Button from '../../components/Button.svelte';
  import { call } from '../../engine/commands';
  import type { Route } from '../../engine/types';
  import { accept, review } from '../../shell/review.svelte';

  const { route }: { route: Route } = $props();
  const fix = $derived(route.fixes.find((fix) => fix.automatic));
  const outcome = 'Fix applied. You can undo it under Changes.';

  async function apply() {
    await accept(await call({ method: 'PlanFix', route: route.id }), outcome);
  }

  function show(title: string, id: string) {
    const plan = () => call({ method: 'PlanFix', route: id });
    review.pending = { title, confirm: 'Apply fix', outcome, plan };
  }
</script>

{#if fix}
  <ActionButton class="primary" action={apply}>{fix.title}</ActionButton>
  <Button class="plain" onclick={() => show(fix.title, route.id)}>Show change</Button>
{/if}
