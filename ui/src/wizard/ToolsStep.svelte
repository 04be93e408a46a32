<script lang="ts">
  import Section from '../components/Section.svelte';
  import SwitchRow from '../components/SwitchRow.svelte';
  import type { Setup, Target, Tool } from '../engine/types';
  import Startup from '../views/settings/Startup.svelte';
  import Sheet, { type Walk } from './Sheet.svelte';

  let {
    walk,
    tools,
    choices = $bindable(),
  }: { walk: Walk; tools: Tool[]; choices: Setup } = $props();

  function manage(target: Target, on: boolean) {
    const others = choices.targets.filter((other) => other !== target);
    choices.targets = on ? [...others, target] : others;
  }
</script>

<Sheet
  {walk}
  title="What Clearway looks after"
  lead="It keeps these up to date as your network changes. You will see the exact changes next."
>
  <div class="stack loose">
    <div class="card">
      {#each tools as { target, title, description } (target)}
        <SwitchRow
          label={title}
          {description}
          on={choices.targets.includes(target)}
          onchange={(on) => manage(target, on)}
        />
      {/each}
    </div>
    <Section title="In the background">
      <div class="card">
        <Startup now={choices} onchange={(next) => (choices = { ...choices, ...next })} />
      </div>
    </Section>
  </div>
</Sheet>
