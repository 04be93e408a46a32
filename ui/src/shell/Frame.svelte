<script lang="ts">
  import type { Status } from '../service/types';
  import Changes from '../views/changes/Changes.svelte';
  import Connections from '../views/connections/Connections.svelte';
  import Inspect from '../views/inspect/Inspect.svelte';
  import Profiles from '../views/profiles/Profiles.svelte';
  import Routes from '../views/routes/Routes.svelte';
  import Settings from '../views/settings/Settings.svelte';
  import Tools from '../views/tools/Tools.svelte';
  import { navigation } from './navigation.svelte';
  import Sidebar from './Sidebar.svelte';
  import StatusBar from './StatusBar.svelte';

  const { status }: { status: Status } = $props();
  const others = { Profiles, Tools, Connections, Changes, Inspect, Settings };
</script>

<div class="frame">
  <Sidebar {status} />
  <StatusBar {status} />
  {#key navigation.view}
    <main class="scroller" aria-label={navigation.view}>
      {#if navigation.view === 'Routes'}
        <Routes {status} />
      {:else}
        {const View = $derived(others[navigation.view])}
        <View />
      {/if}
    </main>
  {/key}
</div>

<style>
  .frame {
    display: grid;
    grid-template: auto minmax(0, 1fr) / auto minmax(0, 1fr);
  }
</style>
