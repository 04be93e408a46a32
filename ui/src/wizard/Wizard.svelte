<script lang="ts">
  import Loaded from '../components/Loaded.svelte';
  import { call } from '../service/commands';
  import type { Status } from '../service/types';
  import { Query } from '../lib/query.svelte';
  import { Draft } from './draft.svelte';
  import FoundStep from './FoundStep.svelte';
  import ProfilesStep from './ProfilesStep.svelte';
  import ReviewStep from './ReviewStep.svelte';
  import RoutesStep from './RoutesStep.svelte';
  import Sheet, { type Progress } from './Sheet.svelte';
  import SignInStep from './SignInStep.svelte';
  import ToolsStep from './ToolsStep.svelte';

  const { status, onclose }: { status: Status; onclose: () => void } = $props();
  const query = new Query(async () => new Draft(await call({ method: 'Discover' })));
  void query.refresh();

  let index = $state(0);
  const draft = $derived(query.value);
  const step = $derived(draft?.steps[index]);
  const progress: Progress = $derived({
    index,
    count: draft?.steps.length ?? 0,
    go: (to) => (index = to),
    close: onclose,
  });
</script>

{#if !draft || step === 'found'}
  <Sheet
    {progress}
    title="Welcome to Clearway"
    lead="Clearway keeps kubectl, Docker and your terminal working as you move between the office, the VPN and home. This is what it found on your computer."
    ready={draft !== undefined}
  >
    <Loaded {query} label="Looking at your network and tools…">
      {#snippet children({ discovery })}<FoundStep {discovery} />{/snippet}
    </Loaded>
  </Sheet>
{:else if step === 'profiles'}
  <ProfilesStep {progress} bind:profiles={draft.choices.profiles} />
{:else if step === 'sign-in'}
  <SignInStep {progress} bind:account={draft.account} />
{:else if step === 'tools'}
  <ToolsStep {progress} tools={draft.discovery.tools} bind:choices={draft.choices} />
{:else if step === 'review'}
  <ReviewStep {progress} setup={draft.setup} />
{:else}
  <RoutesStep {progress} {status} />
{/if}
