<script lang="ts">
  import { moment } from '../lib/words';

  const { time }: { time: string } = $props();
</script>

<time class="quiet small" datetime={time}>{moment(time)}</time>

<style>
  time {
    font-variant-numeric: tabular-nums;
    white-space: nowrap;
  }
</style>
