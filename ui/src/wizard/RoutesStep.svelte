<script lang="ts">
  import type { Status } from '../service/types';
  import RouteList from '../views/routes/RouteList.svelte';
  import Sheet, { type Walk } from './Sheet.svelte';

  const { walk, status }: { walk: Walk; status: Status } = $props();
</script>

<Sheet
  {walk}
  title={status.headline}
  lead="Each route is tested the way its tool travels it. Clearway keeps watching from the tray after you close this window."
  next="Done"
>
  <RouteList {status} />
</Sheet>
