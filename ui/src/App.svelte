<script lang="ts">
  import Banner from './components/Banner.svelte';
  import Waiting from './components/Waiting.svelte';
  import { engine } from './engine/state.svelte';
  import Frame from './shell/Frame.svelte';
  import { place } from './shell/place.svelte';
  import { review } from './shell/review.svelte';
  import ReviewDialog from './shell/ReviewDialog.svelte';
  import Toast from './shell/Toast.svelte';
  import Wizard from './wizard/Wizard.svelte';

  $effect.pre(() => {
    if (engine.status) place.wizard ??= engine.status.first_run;
  });
</script>

<div class="app">
  {#if engine.outage}
    <div class="outage">
      <Banner tone="fail" title="Clearway’s engine is not running">
        <p>{engine.outage} Starting it again…</p>
      </Banner>
    </div>
  {/if}
  <div class="content" inert={engine.outage !== undefined}>
    {#if engine.status && place.wizard}
      <Wizard status={engine.status} onclose={() => place.show('Routes')} />
    {:else if engine.status}
      <Frame status={engine.status} />
    {:else if !engine.outage}
      <Waiting label="Starting Clearway…" />
    {/if}
  </div>
</div>
{#if review.pending}<ReviewDialog {...review.pending} />{/if}
<Toast />

<style>
  .app {
    display: flex;
    flex-direction: column;
    height: 100%;
  }
  .outage {
    --radius: 0;
  }
  .content {
    display: grid;
    flex: 1;
    grid-template: minmax(0, 1fr) / minmax(0, 1fr);
    min-height: 0;
  }
  /* What is still on show is no longer known to be true. */
  [inert] {
    opacity: 0.4;
    filter: grayscale(1);
  }
</style>
