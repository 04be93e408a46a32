<script lang="ts">
  interface Props {
    label: string;
    value: string;
    placeholder: string;
  }

  let { label, value = $bindable(), placeholder }: Props = $props();
  const id = $props.id();
</script>

<div class="stack tight">
  <label for={id}>{label}</label>
  <textarea {id} bind:value {placeholder} rows="5" spellcheck="false" autocapitalize="off"
  ></textarea>
</div>

<style>
  textarea {
    padding-block: 0.5rem;
    font: var(--small) / 1.5 var(--mono);
  }
</style>
