<script lang="ts">
  import Loaded from '../../components/Loaded.svelte';
  import Page from '../../components/Page.svelte';
  import { call } from '../../engine/commands';
  import { live } from '../../engine/live.svelte';
  import ToolCard from './ToolCard.svelte';

  const tools = live(() => call({ method: 'Tools' }));
</script>

<Page
  title="Tools"
  lead="Clearway keeps the tools that you switch on up to date as your network changes."
>
  <Loaded query={tools}>
    {#snippet children(list)}
      <ul class="stack">
        {#each list as tool (tool.target)}<ToolCard {tool} />{/each}
      </ul>
    {/snippet}
  </Loaded>
</Page>
