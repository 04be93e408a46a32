<script lang="ts">
  const { label = 'Working' }: { label?: string } = $props();
</script>

<span role="progressbar" aria-label={label}></span>

<style>
  span {
    display: block;
    flex: none;
    width: var(--size, 16px);
    height: var(--size, 16px);
    border: 2px solid currentColor;
    border-right-color: transparent;
    border-radius: 50%;
    opacity: 0.6;
    animation: turn 0.9s steps(18) infinite;
  }
  @keyframes turn {
    to {
      transform: rotate(1turn);
    }
  }
</style>
