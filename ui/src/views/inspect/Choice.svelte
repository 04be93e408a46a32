<script lang="ts" generics="T extends string">
  interface Props {
    label: string;
    value: T;
    options: (readonly [value: T, name: string])[];
  }

  let { label, value = $bindable(), options }: Props = $props();
  const id = $props.id();
</script>

<div class="stack tight">
  <label for={id}>{label}</label>
  <select {id} bind:value>
    {#each options as [option, name] (option)}<option value={option}>{name}</option>{/each}
  </select>
</div>
