<!-- @component Start at login and the relay, which needs it. -->
<script lang="ts">
  import SwitchRow from '../../components/SwitchRow.svelte';
  import { service } from '../../service/state.svelte';
  import type { Setup } from '../../service/types';

  type Choices = Pick<Setup, 'start_at_login' | 'relay'>;

  const { now, onchange }: { now: Choices; onchange: (next: Choices) => unknown } = $props();
</script>

<SwitchRow
  label="Start at login"
  description="Keep your tools up to date from the moment you log in."
  on={now.start_at_login}
  onchange={(on) => onchange({ start_at_login: on, relay: on && now.relay })}
/>
<SwitchRow
  label="Use the relay"
  description="Tools get one fixed local address, so nothing needs a restart when the network changes. It also handles PAC files and proxy sign-in. Needs start at login."
  on={now.relay}
  locked={service.locks('relay.enabled')}
  onchange={(on) => onchange({ relay: on, start_at_login: on || now.start_at_login })}
/>
