<script lang="ts">
  import ActionButton from '../../components/ActionButton.svelte';
  import Button from '../../components/Button.svelte';
  import LabelledRow from '../../components/LabelledRow.svelte';
  import Loaded from '../../components/Loaded.svelte';
  import Page from '../../components/Page.svelte';
  import Section from '../../components/Section.svelte';
  import SwitchRow from '../../components/SwitchRow.svelte';
  import { call, quit } from '../../service/commands';
  import { live } from '../../service/live.svelte';
  import { service } from '../../service/state.svelte';
  import type { Preferences } from '../../service/types';
  import { navigation } from '../../shell/navigation.svelte';
  import { review } from '../../shell/review.svelte';
  import Addresses from './Addresses.svelte';
  import ReportDialog from './ReportDialog.svelte';
  import Startup from './Startup.svelte';

  const query = live(() => call({ method: 'Preferences' }));
  let reporting = $state(false);

  async function save(preferences: Preferences) {
    const [mistake] = await service.change({ method: 'SavePreferences', preferences });
    if (mistake) throw new Error(mistake.message);
    await query.refresh();
  }

  function proposeRemoval() {
    review.pending = {
      title: 'Remove everything Clearway changed?',
      confirm: 'Remove everything',
      outcome: 'Your files are as they were',
      plan: () => call({ method: 'PlanRemoval' }),
    };
  }
</script>

<Page title="Settings">
  <Loaded {query}>
    {#snippet children(saved)}
      <div class="card">
        <Startup now={saved} onchange={(next) => save({ ...saved, ...next })} />
        <SwitchRow
          label="Notifications"
          description="When a VPN connects or drops, the profile changes, or a route breaks or recovers."
          on={saved.notifications}
          locked={service.locks('app.notifications')}
          onchange={(notifications) => save({ ...saved, notifications })}
        />
      </div>
      <Section title="Addresses"><div class="card"><Addresses {saved} /></div></Section>
    {/snippet}
  </Loaded>
  <div class="card">
    <LabelledRow
      label="Set up again"
      description="Detect this computer’s settings again, and suggest profiles."
    >
      <Button onclick={() => (navigation.wizard = true)}>Run setup</Button>
    </LabelledRow>
    <LabelledRow
      label="Ask for help"
      description="Gather what a help desk needs, with no secrets in it."
    >
      <Button onclick={() => (reporting = true)}>Show report</Button>
    </LabelledRow>
    <LabelledRow
      label="Remove everything Clearway changed"
      description="Undoes every change, turns every tool off, and stops starting at login."
    >
      <Button class="danger" onclick={proposeRemoval}>Remove…</Button>
    </LabelledRow>
    <LabelledRow
      label="Quit"
      description="Closes the window and the tray icon. The background service keeps updating your tools unless you turn Clearway off first."
    >
      <ActionButton action={quit}>Quit</ActionButton>
    </LabelledRow>
  </div>
</Page>
{#if reporting}<ReportDialog onclose={() => (reporting = false)} />{/if}
