<!-- @component The company's root certificates that the user has trusted. -->
<script lang="ts">
  import ActionButton from '../../components/ActionButton.svelte';
  import Button from '../../components/Button.svelte';
  import Facts from '../../components/Facts.svelte';
  import Section from '../../components/Section.svelte';
  import { call, pickRoot } from '../../service/commands';
  import { live } from '../../service/live.svelte';
  import type { Offer } from '../../service/types';
  import { review } from '../../shell/review.svelte';

  const roots = live(() => call({ method: 'Roots' }));

  function propose(plan: () => Promise<Offer>) {
    const outcome = 'Trusted. You can undo it under Changes.';
    review.pending = { title: 'Trust this certificate?', confirm: 'Trust', outcome, plan };
  }

  async function pick() {
    const offer = await pickRoot();
    if (offer) propose(() => Promise.resolve(offer));
  }
</script>

<Section title="Company certificates">
  <div class="card">
    <div class="stack">
      <p class="quiet">
        Where your network inspects TLS, terminals, tools and container engines need its root beside
        the public ones.
      </p>
      {#if roots.value?.length}<Facts facts={roots.value} />{/if}
      <div class="actions">
        <Button onclick={() => propose(() => call({ method: 'PlanTrust', path: null }))}>
          Find it on this computer
        </Button>
        <ActionButton action={pick}>Pick a file…</ActionButton>
      </div>
    </div>
  </div>
</Section>
