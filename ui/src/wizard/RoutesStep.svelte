<script lang="ts">
  import type { Status } from '../service/types';
  import RouteList from '../views/routes/RouteList.svelte';
  import Sheet, { type Progress } from './Sheet.svelte';

  const { progress, status }: { progress: Progress; status: Status } = $props();
</script>

<Sheet
  {progress}
  title={status.headline}
  lead="Each route is tested the same way that its tool connects. Clearway keeps watching from the tray after you close this window."
  next="Done"
>
  <RouteList {status} />
</Sheet>
