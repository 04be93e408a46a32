<script lang="ts">
  import logo from '../../../icons/app.svg';
  import Icon from '../components/Icon.svelte';
  import StateIcon from '../components/StateIcon.svelte';
  import type { Status } from '../service/types';
  import { navigation, views } from './navigation.svelte';

  const { status }: { status: Status } = $props();

  function onkeydown(event: KeyboardEvent) {
    const view = views[Number(event.key) - 1];
    if (view && (event.ctrlKey || event.metaKey) && !document.querySelector('dialog')) {
      event.preventDefault();
      document.getElementById(`open-${view.name}`)?.focus();
      navigation.show(view.name);
    }
  }
</script>

<svelte:window {onkeydown} />

<nav aria-label="Views">
  <div class="brand"><img src={logo} alt="" /><strong class="label">Clearway</strong></div>
  {#each views as { name, icon }, index (name)}
    <button
      id="open-{name}"
      title={name}
      aria-label={name}
      aria-current={navigation.view === name && 'page'}
      aria-keyshortcuts="Control+{index + 1}"
      onclick={() => navigation.show(name)}
    >
      <Icon name={icon} />
      <span class="label">{name}</span>
      {#if name === 'Routes' && status.health === 'failing'}
        <span class="badge"><StateIcon state="fail" --size="13px" /></span>
      {/if}
    </button>
  {/each}
</nav>

<style>
  nav {
    display: flex;
    flex-direction: column;
    grid-row: span 2;
    gap: 2px;
    width: 13.5rem;
    padding: 0 0.6rem 0.6rem;
    overflow-y: auto;
    border-right: 1px solid var(--line);
    background: var(--sidebar);
  }
  .brand {
    display: flex;
    align-items: center;
    gap: 0.45rem;
    padding: 1.15rem 0.3rem;
  }
  img {
    width: 26px;
  }
  button {
    position: relative;
    justify-content: start;
    gap: 0.75rem;
    min-height: 2.5rem;
    padding-inline: 0.6rem;
    border-color: transparent;
    outline-offset: -2px;
    background: none;
  }
  [aria-current='page'] {
    background: var(--selected);
    font-weight: 600;
  }
  [aria-current='page'] > :global(svg) {
    color: var(--link);
  }
  .badge {
    margin-left: auto;
  }
  @media (max-width: 700px) {
    nav {
      width: auto;
    }
    .label {
      display: none;
    }
    .badge {
      position: absolute;
      top: 0;
      right: 0;
    }
  }
</style>
