<script lang="ts">
  import ActionButton from '../../components/ActionButton.svelte';
  import { copy } from '../../service/commands';
  import { toast } from '../../shell/toast.svelte';

  const { text, what }: { text: string; what: string } = $props();

  async function action() {
    await copy(text);
    toast.done(`Copied ${what}`);
  }
</script>

<ActionButton aria-label="Copy {what}" {action}>Copy</ActionButton>
