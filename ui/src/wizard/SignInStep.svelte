<script lang="ts">
  import { Mistakes } from '../lib/form.svelte';
  import Account from '../views/profiles/Account.svelte';
  import type { Draft } from './draft.svelte';
  import Sheet, { type Walk } from './Sheet.svelte';

  let { walk, account = $bindable() }: { walk: Walk; account: Draft['account'] } = $props();
  const mistakes = new Mistakes();

  function mayLeave() {
    const nameless = account.password !== '' && account.user.trim() === '';
    const mistake = { field: 'user', message: 'give the user that this password belongs to' };
    return mistakes.take(nameless ? [mistake] : []);
  }
</script>

<Sheet
  {walk}
  title="The proxy asks you to sign in"
  lead="This is usually your company account. The password goes to your keychain, never to a file."
  next={account.password === '' ? 'Sign in later' : 'Continue'}
  {mayLeave}
>
  <div class="card">
    <Account bind:user={account.user} bind:password={account.password} {mistakes} />
  </div>
</Sheet>
