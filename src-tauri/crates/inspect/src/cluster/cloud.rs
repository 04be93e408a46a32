//! What each cloud serves to its machines directly. These are only ever written into NO_PROXY.

const METADATA: &str = "169.254.169.254";

pub(super) struct Cloud {
    pub(super) name: &'static str,
    /// How a node's `providerID` starts.
    scheme: &'static str,
    /// What the managed service puts in the API server's version, for users who may not read nodes.
    version_mark: Option<&'static str>,
    pub(super) direct: &'static [&'static str],
}

const fn cloud(name: &'static str, scheme: &'static str, direct: &'static [&'static str]) -> Cloud {
    Cloud { name, scheme, version_mark: None, direct }
}

/// The second address serves EKS Pod Identity's credentials.
const AWS: &[&str] = &[METADATA, "169.254.170.23", ".ec2.internal", ".compute.internal"];
const GOOGLE: &[&str] = &[METADATA, "metadata.google.internal", "metadata.google.internal."];
const ALIBABA: &[&str] = &["100.100.100.200"];

static CLOUDS: [Cloud; 8] = [
    Cloud { version_mark: Some("-eks"), ..cloud("AWS", "aws:", AWS) },
    Cloud { version_mark: Some("-gke"), ..cloud("Google Cloud", "gce:", GOOGLE) },
    cloud("Azure", "azure:", &[METADATA, "168.63.129.16"]),
    Cloud { version_mark: Some("-aliyun"), ..cloud("Alibaba Cloud", "alicloud:", ALIBABA) },
    cloud("OpenStack", "openstack:", &[METADATA]),
    cloud("Oracle Cloud", "ocid1.", &[METADATA]),
    cloud("DigitalOcean", "digitalocean:", &[METADATA]),
    cloud("Hetzner", "hcloud:", &[METADATA]),
];

pub(super) fn detect(provider_id: &str, api_version: &str) -> Option<&'static Cloud> {
    CLOUDS.iter().find(|cloud| {
        provider_id.starts_with(cloud.scheme)
            || cloud.version_mark.is_some_and(|mark| api_version.contains(mark))
    })
}
