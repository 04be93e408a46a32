<!-- @component The company CA certificates that the user has trusted. -->
<script lang="ts">
  import ActionButton from '../../components/ActionButton.svelte';
  import Button from '../../components/Button.svelte';
  import Facts from '../../components/Facts.svelte';
  import Section from '../../components/Section.svelte';
  import { call, pickCaCertificate } from '../../service/commands';
  import { live } from '../../service/live.svelte';
  import type { Offer } from '../../service/types';
  import { review } from '../../shell/review.svelte';

  const certificates = live(() => call({ method: 'CaCerts' }));

  function propose(plan: () => Promise<Offer>) {
    const outcome = 'Trusted. You can undo it under Changes.';
    review.pending = { title: 'Trust this CA certificate?', confirm: 'Trust', outcome, plan };
  }

  async function pick() {
    const offer = await pickCaCertificate();
    if (offer) propose(() => Promise.resolve(offer));
  }
</script>

<Section title="Company CA certificates">
  <div class="card">
    <div class="stack">
      <p class="quiet">
        If your network inspects TLS, then terminals, tools and container engines must trust your
        company’s CA certificate.
      </p>
      {#if certificates.value?.length}<Facts facts={certificates.value} />{/if}
      <div class="actions">
        <Button onclick={() => propose(() => call({ method: 'PlanTrust', path: null }))}>
          Find it on this computer
        </Button>
        <ActionButton action={pick}>Pick a file…</ActionButton>
      </div>
    </div>
  </div>
</Section>
