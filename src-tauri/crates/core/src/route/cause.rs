//! The table of reasons why a route fails.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

macro_rules! causes {
    ($($variant:ident $id:literal $title:literal $advice:literal;)*) => {
        /// Why a route fails. Each has a stable id, a title and advice.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
        #[serde(rename_all = "kebab-case")]
        pub enum Cause {
            $(#[doc = $title] $variant,)*
        }

        impl Cause {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The value of `cause` in JSON.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$variant => $title,)* }
            }

            /// What to do about it by hand.
            pub fn advice(self) -> &'static str {
                match self { $(Self::$variant => $advice,)* }
            }
        }
    };
}

causes! {
    BypassMissing "bypass-missing" "A local or internal address is sent to the proxy"
        "Add the address to NO_PROXY for the program that connects.";
    BypassSyntax "bypass-syntax" "A NO_PROXY entry is written in a form that this client does not read"
        "Separate entries with commas, and list the exact address.";
    BypassIgnored "bypass-ignored" "The client reads the proxy variable but not NO_PROXY"
        "Turn the proxy off for that call, or use a version of the client that reads NO_PROXY.";
    BypassTooBroad "bypass-too-broad" "NO_PROXY covers a host that only the proxy reaches"
        "Remove or narrow the entry that matches this host.";
    ProxyNotSet "proxy-not-set" "This network needs a proxy, and the program that connects has none"
        "Set the proxy for that program, then restart it.";
    ProxyVarMismatch "proxy-var-mismatch" "The proxy is set under a name that this client does not read"
        "Set http_proxy, https_proxy and no_proxy, in both upper and lower case, to the same values.";
    ProxyIgnored "proxy-ignored" "The proxy variables are correct, but the program connects directly"
        "Use the program's own proxy option. In a pod, you can add a tunnel with `clearway cluster patch --tunnel HOST`.";
    ProxySchemeMismatch "proxy-scheme-mismatch" "The proxy's address has the wrong scheme"
        "Use the scheme that the proxy itself accepts. For most proxies that is http://, even in HTTPS_PROXY.";
    ProxyUrlMalformed "proxy-url-malformed" "The proxy's address is mistyped"
        "Write it like http://proxy.example.com:8080, and percent-encode the user and password.";
    PasswordInClear "password-in-clear" "The proxy's password is written in a file that others can read"
        "Move the password to a Kubernetes Secret or a keychain, then change it.";
    ProxyAuthRequired "proxy-auth-required" "The proxy wants a sign-in"
        "Sign in to the proxy with your user name and current password.";
    ProxyUnreachable "proxy-unreachable" "The proxy cannot be reached"
        "Connect the VPN, correct the proxy's address, or remove it if this network has none.";
    ProxyLoopback "proxy-loopback" "A proxy on localhost has been copied into a VM or container"
        "Replace localhost with this computer's address as seen from the VM or container, where localhost means itself.";
    ProxyLeaked "proxy-leaked" "The proxy is set for every service in a VM"
        "Remove it from the VM's /etc/environment, and set it for the container engine only.";
    ProxyDenied "proxy-denied" "The proxy refuses this destination"
        "Ask your IT team to allow this host and port, or use a mirror.";
    PacUnsupported "pac-unsupported" "A PAC file is set where a proxy is expected"
        "Command-line tools cannot read a PAC file. Set the proxy that the file names instead.";
    PacFailed "pac-failed" "The PAC file returns no usable proxy"
        "Run `clearway pac FILE URL` to see the error, and tell your IT team. FILE is the PAC file's path or address.";
    SocksUnsupported "socks-unsupported" "The client cannot use this SOCKS proxy"
        "Unset a stray ALL_PROXY, write the scheme as socks5://, or use an http:// proxy.";
    TlsIntercepted "tls-intercepted" "The network inspects TLS with a certificate that this client does not trust"
        "Get the company's CA certificate from your IT team, then run `clearway trust FILE`.";
    TlsInspectionIncompatible "tls-inspection-incompatible" "The client is incompatible with the network's TLS inspection"
        "Ask your IT team to exempt this host or update the inspecting device. Until then, turn off only the check that fails.";
    TlsRevocationUnchecked "tls-revocation-unchecked" "Windows cannot check whether the certificate is revoked"
        "Make the check best-effort: --ssl-revoke-best-effort for curl, http.schannelCheckRevoke=false for git.";
    ProxyCertUntrusted "proxy-cert-untrusted" "The HTTPS proxy's own certificate is not trusted"
        "Get the company's CA certificate from your IT team, then run `clearway trust FILE`.";
    CertNameMismatch "cert-name-mismatch" "The server's certificate does not list this address"
        "Use a name that the certificate lists, or set tls-server-name in the kubeconfig.";
    UpgradeStripped "upgrade-stripped" "A proxy or gateway drops the Upgrade header"
        "Configure it to forward Upgrade requests, or connect to the server without it.";
    IdleTimeout "idle-timeout" "A proxy or gateway closes idle connections"
        "Raise its idle timeout, or turn on keep-alives.";
    GrpcBadAuthority "grpc-bad-authority" "A gRPC caller sends the socket's path as :authority"
        "Upgrade the caller, or put a bridge in front of the socket, for example `clearway bridge --listen /csi/csi.sock --to /csi/driver.sock`. No proxy setting helps.";
    VpnRouteConflict "vpn-route-conflict" "The VPN has taken over a local VM's addresses"
        "Reach the VM through localhost, or move it to a range that the VPN does not claim.";
    VpnDnsMissing "vpn-dns-missing" "A VM does not use the VPN's DNS"
        "Configure the VM to use this computer's DNS.";
    SubnetOverlap "subnet-overlap" "A Docker or VM subnet overlaps a company subnet"
        "Move the bridge or the VM's network to a range that your company does not use.";
    MtuBlackHole "mtu-black-hole" "A VM's large packets are lost in the VPN"
        "Lower the VM's MTU to that of the VPN.";
    CaptivePortal "captive-portal" "This network wants you to sign in"
        "Open a browser and sign in. Do not trust the certificate that the network shows.";
    NotProxy "not-proxy" "The failure has nothing to do with a proxy or VPN"
        "Leave the proxy settings as they are, and look at the server.";
}

impl Cause {
    /// Whether it breaks many routes at once, and so is shown once above them.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::ProxyUnreachable | Self::ProxyAuthRequired | Self::CaptivePortal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_what_json_shows() {
        for cause in Cause::ALL {
            assert_eq!(serde_json::json!(cause), cause.id());
        }
    }
}
