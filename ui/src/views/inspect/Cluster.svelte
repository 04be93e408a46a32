<script lang="ts" module>
  import type { ClusterFacts, ClusterPatch, ClusterQuery, PatchFormat } from '../../service/types';
  import { Answer, given, listed } from './answer.svelte';

  const form = $state({ context: '', namespace: '', workload: '', proxy: '', tunnels: '' });
  let format = $state<PatchFormat>('kustomize');
  let ca = $state<'own' | 'company'>('own');
  const patch = new Answer<ClusterPatch>();
  const facts = new Answer<ClusterFacts>();
</script>

<script lang="ts">
  import Banner from '../../components/Banner.svelte';
  import Button from '../../components/Button.svelte';
  import Field from '../../components/Field.svelte';
  import Section from '../../components/Section.svelte';
  import { call } from '../../service/commands';
  import Choice from './Choice.svelte';
  import ClusterAddresses from './ClusterAddresses.svelte';
  import Code from './Code.svelte';
  import ContextChoice from './ContextChoice.svelte';
  import CopyButton from './CopyButton.svelte';
  import PodRoutes from './PodRoutes.svelte';
  import Question from './Question.svelte';

  const formats: [PatchFormat, string][] = [
    ['kustomize', 'kustomize'],
    ['flux', 'Flux'],
    ['helm', 'Helm values'],
    ['env', 'env file'],
  ];
  const trustChoices: [typeof ca, string][] = [
    ['own', 'The image’s own'],
    ['company', 'Add the company’s'],
  ];
  const cluster = $derived<ClusterQuery>({
    context: given(form.context),
    namespace: given(form.namespace),
    service_cidr: null,
    pod_cidr: null,
    node_cidr: null,
  });

  function write() {
    const request = {
      cluster,
      format,
      proxy: given(form.proxy),
      workload: given(form.workload),
      container: null,
      no_proxy: [],
      tunnels: listed(form.tunnels),
      image: null,
      ca: ca === 'company',
    };
    return patch.ask(() => call({ method: 'ClusterPatch', request }));
  }

  const loadFacts = () => facts.ask(() => call({ method: 'ClusterFacts', cluster }));
</script>

<Question
  verb="Write the patch"
  task={patch}
  ready={form.context !== ''}
  ask={write}
  note="This does not change the cluster."
>
  <div class="pair">
    <ContextChoice bind:value={form.context} />
    <Field label="Namespace" placeholder="Optional" bind:value={form.namespace} />
    <Field
      label="Workload"
      placeholder="Optional, like deployment/web"
      bind:value={form.workload}
    />
    <Field label="Proxy" placeholder="The workload’s current proxy" bind:value={form.proxy} />
    <Choice label="Format" options={formats} bind:value={format} />
    <Choice label="CA certificates" options={trustChoices} bind:value={ca} />
    <Field
      label="Hosts to tunnel"
      placeholder="Optional, like api.example.com"
      bind:value={form.tunnels}
    />
  </div>
  {#snippet actions()}
    <Button busy={facts.busy} disabled={form.context === ''} onclick={loadFacts}>
      Show its addresses
    </Button>
  {/snippet}
</Question>

{#if facts.error}<Banner tone="fail">{facts.error}</Banner>{/if}
{#if facts.value}<ClusterAddresses facts={facts.value} />{/if}
{#if patch.value}
  {const text = $derived(patch.value.text)}
  <Section title="Patch">
    {#snippet actions()}<CopyButton {text} what="the patch" />{/snippet}
    <Code {text} unwrapped />
  </Section>
{/if}
<PodRoutes
  context={form.context}
  namespace={given(form.namespace)}
  workload={form.workload.trim()}
/>
