<script lang="ts">
  import Field from '../../components/Field.svelte';
  import type { Mistakes } from '../../lib/form.svelte';

  interface Props {
    user: string;
    password: string;
    /** What an empty password means. */
    placeholder?: string;
    mistakes: Mistakes;
  }

  let { user = $bindable(), password = $bindable(), placeholder, mistakes }: Props = $props();
</script>

<div class="pair">
  <Field
    label="User"
    placeholder="name or DOMAIN\name"
    bind:value={user}
    error={mistakes.in('user')}
  />
  <Field
    label="Password"
    type="password"
    {placeholder}
    bind:value={password}
    error={mistakes.in('password')}
  />
</div>
