<script lang="ts">
  import Spinner from './Spinner.svelte';

  const { label }: { label: string } = $props();
</script>

<div class="row quiet" role="status"><Spinner />{label}</div>

<style>
  /* An answer that comes at once should not flash a spinner. */
  div {
    justify-content: center;
    padding: 2.5rem 1rem;
    animation: appear 0.2s 0.2s backwards;
  }
  @keyframes appear {
    from {
      opacity: 0;
    }
  }
</style>
