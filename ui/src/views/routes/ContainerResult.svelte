<!-- @component How the registry looks from a new container, as a build's RUN step sees it. -->
<script lang="ts">
  import Banner from '../../components/Banner.svelte';
  import type { Route } from '../../service/types';

  const { route }: { route: Route | undefined } = $props();
</script>

{#if route}
  <Banner tone={route.state === 'skipped' ? 'info' : route.state}>
    <p>{route.summary}</p>
    {#if route.fixes.length > 0}<pre>{route.fixes.map((fix) => fix.title).join('\n')}</pre>{/if}
  </Banner>
{:else}
  <Banner tone="info">Testing from a container works only with Docker and Podman.</Banner>
{/if}
