<script lang="ts">
  import Section from '../components/Section.svelte';
  import SwitchRow from '../components/SwitchRow.svelte';
  import { service } from '../service/state.svelte';
  import type { Setup, Target, ToolView } from '../service/types';
  import Startup from '../views/settings/Startup.svelte';
  import Sheet, { type Progress } from './Sheet.svelte';

  let {
    progress,
    tools,
    choices = $bindable(),
  }: { progress: Progress; tools: ToolView[]; choices: Setup } = $props();

  // What is proposed comes first, and keeps its place when it is switched off.
  const proposed = [...choices.targets];
  const offered = $derived(
    tools
      .filter((tool) => tool.installed || proposed.includes(tool.target))
      .toSorted(
        (a, b) => Number(proposed.includes(b.target)) - Number(proposed.includes(a.target)),
      ),
  );

  function manage(target: Target, on: boolean) {
    const others = choices.targets.filter((other) => other !== target);
    choices.targets = on ? [...others, target] : others;
  }
</script>

<Sheet
  {progress}
  title="Choose what Clearway configures"
  lead="It keeps these up to date as your network changes. You will see the exact changes next."
>
  <div class="stack loose">
    <div class="card">
      <Startup now={choices} onchange={(next) => (choices = { ...choices, ...next })} />
    </div>
    <Section title="Tools">
      <div class="card">
        {#each offered as { target, title, description, state } (target)}
          <SwitchRow
            label={title}
            description={state === 'stale'
              ? `${description} This replaces the proxy that was set there by hand.`
              : description}
            locked={service.locks('targets')}
            on={choices.targets.includes(target)}
            onchange={(on) => manage(target, on)}
          />
        {/each}
      </div>
    </Section>
  </div>
</Sheet>
