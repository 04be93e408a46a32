<script lang="ts">
  import Facts from '../../components/Facts.svelte';
  import Section from '../../components/Section.svelte';
  import type { ClusterFacts } from '../../service/types';
  import Notes from './Notes.svelte';

  const { facts }: { facts: ClusterFacts } = $props();
  const rows = $derived(
    Object.entries({
      'API’s service IP': facts.service_ips,
      'Service range': facts.service_ranges,
      'Pod range': facts.pod_ranges,
      'Node range': facts.node_ranges,
      Domain: [facts.domain ?? ''],
      Cloud: facts.cloud_hosts,
      'Kubelets that need a bridge': facts.nodes
        .filter((node) => node.sends_path_as_authority)
        .map((node) => `${node.name} (${node.kubelet})`),
    })
      .map(([label, values]) => ({ label, value: values.join(', ') }))
      .filter(({ value }) => value !== ''),
  );
</script>

<Section title="Addresses of {facts.context ?? 'the cluster'}">
  <div class="card"><Facts facts={rows} /></div>
  <Notes notes={[...facts.notes, ...facts.range_notes]} />
</Section>
