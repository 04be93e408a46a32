<script lang="ts">
  interface Props {
    text: string;
    /** For YAML, where a wrapped line would read as wrongly indented. */
    unwrapped?: boolean;
  }

  const { text, unwrapped = false }: Props = $props();
</script>

<pre class={{ unwrapped }}>{text}</pre>

<style>
  pre {
    padding: 0.45rem 0.7rem;
    border-radius: 0.45rem;
    background: var(--hover);
  }
  .unwrapped {
    overflow-x: auto;
    white-space: pre;
  }
</style>
