<!-- @component A state, shown by shape as well as colour. -->
<script lang="ts">
  import type { RouteState } from '../service/types';
  import { stateWords } from '../lib/words';

  const { state, label = stateWords[state] }: { state: RouteState; label?: string } = $props();

  const circle = 'M1 10a9 9 0 1 0 18 0 9 9 0 0 0-18 0';
  const drawings: Record<RouteState, [shape: string, glyph: string]> = {
    ok: [circle, 'm6 10.3 2.8 2.8L14 7.3'],
    warn: [
      'M8.3 2.2a2 2 0 0 1 3.4 0l7.5 13.3a2 2 0 0 1-1.7 3h-15a2 2 0 0 1-1.7-3z',
      'M10 7v4.5m0 3.2v.1',
    ],
    fail: ['M6.3 1h7.4L19 6.3v7.4L13.7 19H6.3L1 13.7V6.3z', 'm7 7 6 6m0-6-6 6'],
    skipped: [circle, 'M6.5 10h7'],
  };
  const [shape, glyph] = $derived(drawings[state]);
</script>

<svg class={state} viewBox="0 0 20 20" role="img" aria-label={label}>
  <path class="shape" d={shape} />
  <path class="glyph" d={glyph} />
</svg>

<style>
  svg {
    display: block;
    flex: none;
    width: var(--size, 18px);
    height: var(--size, 18px);
    fill: none;
  }
  .ok .shape {
    fill: var(--ok);
  }
  .warn .shape {
    fill: var(--warn);
  }
  .fail .shape {
    fill: var(--fail);
  }
  .glyph {
    stroke: var(--surface);
    stroke-width: 1.9;
    stroke-linecap: round;
    stroke-linejoin: round;
  }
  .skipped path {
    stroke: var(--quiet);
    stroke-width: 1.4;
  }
</style>
