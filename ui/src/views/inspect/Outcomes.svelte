<!-- @component Routes that were probed once, on request. -->
<script lang="ts">
  import StateIcon from '../../components/StateIcon.svelte';
  import type { Route } from '../../service/types';
  import HopDiagram from '../routes/HopDiagram.svelte';
  import Hops from '../routes/Hops.svelte';
  import Prose from '../../components/Prose.svelte';

  const { routes, detailed = false }: { routes: Route[]; detailed?: boolean } = $props();
</script>

<ul class="card" aria-live="polite">
  {#each routes as route (route.id)}
    <li class="row">
      <StateIcon state={route.state} />
      <div class="grow stack tight">
        <div class="actions">
          <h3>{route.title}</h3>
          {#if route.cause}<span class="tag">{route.cause}</span>{/if}
        </div>
        {#if route.path.length > 0}<HopDiagram path={route.path} />{/if}
        <p><Prose text={route.summary} /></p>
        {#each route.fixes as fix, index (index)}<p class="quiet">
            <Prose text={fix.title} />
          </p>{/each}
        {#if detailed}<Hops hops={route.hops} />{/if}
      </div>
    </li>
  {/each}
</ul>

<style>
  li {
    align-items: start;
  }
</style>
