<script lang="ts">
  import Button from '../../components/Button.svelte';
  import Facts from '../../components/Facts.svelte';
  import Problems from '../../components/Problems.svelte';
  import StateIcon from '../../components/StateIcon.svelte';
  import SwitchRow from '../../components/SwitchRow.svelte';
  import { call } from '../../service/commands';
  import { service } from '../../service/state.svelte';
  import type { RouteState, ToolView, ToolState } from '../../service/types';
  import { review } from '../../shell/review.svelte';

  const { tool }: { tool: ToolView } = $props();
  const states: Record<ToolState, [RouteState, string]> = {
    untouched: ['skipped', 'Not configured by Clearway'],
    stale: ['warn', 'Has its own proxy setting, which is wrong for this network'],
    current: ['ok', 'Configured by Clearway'],
    changed: ['warn', 'Something else has changed what Clearway wrote'],
    paused: ['warn', 'Paused, because something else keeps overwriting it'],
  };
  const locked = $derived(service.locks('targets'));
  const [state, words] = $derived(states[tool.state]);

  function propose(on: boolean) {
    const { target, title } = tool;
    review.pending = {
      title: `${on ? 'Turn on' : 'Turn off'} “${title}”?`,
      confirm: on ? 'Turn on' : 'Turn off',
      outcome: `${title}: turned ${on ? 'on' : 'off'}`,
      plan: () => call({ method: 'PlanTarget', target, on }),
    };
  }
</script>

<li class="card" aria-label={tool.title}>
  <SwitchRow
    label={tool.title}
    description={tool.description}
    on={tool.on}
    {locked}
    onchange={propose}
  />
  {#if tool.state !== 'untouched' || tool.holds.length > 0 || tool.problem}
    <div class="stack">
      <div class="row">
        <span aria-hidden="true"><StateIcon {state} --size="15px" /></span>
        <span class="grow">{words}</span>
        {#if locked}
          <!-- Each of these buttons would turn the tool on. -->
        {:else if tool.state === 'stale'}
          <Button onclick={() => propose(true)}>Take over</Button>
        {:else if tool.state === 'paused'}
          <Button onclick={() => propose(true)}>Resume</Button>
        {:else if tool.on && (tool.state === 'changed' || tool.target === 'engines')}
          <Button onclick={() => propose(true)}>Write again</Button>
        {/if}
      </div>
      {#if tool.problem}<Problems problems={[tool.problem]} />{/if}
      {#if tool.holds.length > 0}<Facts facts={tool.holds} />{/if}
    </div>
  {/if}
</li>
