<script lang="ts">
  const { text }: { text: string } = $props();
</script>

<pre>{text}</pre>

<style>
  pre {
    padding: 0.45rem 0.7rem;
    border-radius: 0.45rem;
    background: var(--hover);
  }
</style>
