<!-- Without a typed script, svelte-check takes the component for JavaScript. -->
<script lang="ts"></script>

<span class="tag">Locked by your company</span>
