<!-- @component This is the only panel that changes a cluster, so it describes the pod and asks first. -->
<script lang="ts" module>
  import type { PodProbe, Route } from '../../service/types';
  import { Answer, given } from './answer.svelte';

  const form = $state({ image: '' });
  const routes = new Answer<Route[]>();
</script>

<script lang="ts">
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Section from '../../components/Section.svelte';
  import { call } from '../../service/commands';
  import Outcomes from './Outcomes.svelte';
  import Question from './Question.svelte';

  const target: Pick<PodProbe, 'context' | 'namespace' | 'workload'> = $props();
  let offer = $state.raw<{ probe: PodProbe; sentence: string }>();

  const plan = () =>
    routes.run(async () => {
      const probe = { ...target, container: null, image: given(form.image), url: null };
      offer = { probe, sentence: await call({ method: 'PlanPodProbe', probe }) };
    });

  function start(probe: PodProbe) {
    void routes.ask(() => call({ method: 'ProbeFromPod', probe }));
    return Promise.resolve(true);
  }
</script>

<Section title="Routes from a pod">
  <Question
    verb="Test from a pod…"
    task={routes}
    ready={target.context !== '' && target.workload !== ''}
    ask={plan}
    note="Starts a temporary pod with the environment variables of the workload named above."
  >
    <Field label="Image" placeholder="Optional: one with sh and curl" bind:value={form.image} />
  </Question>
  {#if routes.value}<Outcomes routes={routes.value} />{/if}
</Section>

{#if offer}
  {const probe = $derived(offer.probe)}
  <Dialog
    title="Start a pod in {probe.context}?"
    confirm="Start the pod"
    onconfirm={() => start(probe)}
    onclose={() => (offer = undefined)}
  >
    <p>{offer.sentence}</p>
  </Dialog>
{/if}
