<script lang="ts">
  import { formatTime } from '../lib/words';

  const { time }: { time: string } = $props();
</script>

<time class="quiet small" datetime={time}>{formatTime(time)}</time>

<style>
  time {
    font-variant-numeric: tabular-nums;
    white-space: nowrap;
  }
</style>
