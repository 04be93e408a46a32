<script lang="ts">
  import Button from '../components/Button.svelte';
  import Empty from '../components/Empty.svelte';
  import { call } from '../service/commands';
  import { service } from '../service/state.svelte';
  import type { FieldError, ProfileForm } from '../service/types';
  import { blankProfile, moved } from '../views/profiles/profile';
  import ProfileEditor from '../views/profiles/ProfileEditor.svelte';
  import ProfileRow from '../views/profiles/ProfileRow.svelte';
  import Sheet, { type Progress } from './Sheet.svelte';

  let { progress, profiles = $bindable() }: { progress: Progress; profiles: ProfileForm[] } =
    $props();
  /** The position being edited. Past the end, it is a new profile. */
  let editing = $state<number>();

  async function keep(form: ProfileForm, index: number): Promise<FieldError[]> {
    const name = form.name.trim();
    // These profiles will replace the saved ones, so only their own names can clash.
    const errors = await call({ method: 'CheckProfile', form, replaces: name });
    if (profiles.some((other, at) => at !== index && other.name === name)) {
      errors.push({
        field: 'name',
        message: 'Another profile has this name. Choose a different one.',
      });
    }
    if (errors.length === 0) profiles = profiles.toSpliced(index, 1, { ...form, name });
    return errors;
  }
</script>

<Sheet
  {progress}
  title="Your networks"
  lead="A profile says how to connect on one kind of network. Clearway uses the first that matches, and switches automatically."
>
  {#if profiles.length > 0}
    <ol class="card">
      {#each profiles as form, index (form.name)}
        <ProfileRow
          {form}
          {index}
          count={profiles.length}
          onmove={(to) => (profiles = moved(profiles, index, to))}
          onedit={() => (editing = index)}
          ondelete={() => (profiles = profiles.toSpliced(index, 1))}
        />
      {/each}
    </ol>
  {:else}
    <Empty icon="profiles" title="No profile is needed yet">
      Clearway uses the system’s proxy settings, and suggests a profile when you join a network that
      has a proxy.
    </Empty>
  {/if}
  <div>
    <Button
      icon="add"
      disabled={service.locks('profile')}
      onclick={() => (editing = profiles.length)}
    >
      New profile
    </Button>
  </div>
</Sheet>
{#if editing !== undefined}
  {const index = $derived(editing)}
  <ProfileEditor
    title={profiles[index] ? 'Edit profile' : 'New profile'}
    initial={profiles[index] ?? blankProfile()}
    onsave={(form) => keep(form, index)}
    onclose={() => (editing = undefined)}
  />
{/if}
