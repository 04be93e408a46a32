//! The table of reasons why a route fails.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

macro_rules! causes {
    ($($variant:ident $id:literal $title:literal $advice:literal;)*) => {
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
    ProxyIgnored "proxy-ignored" "The variables are right, but the program dials directly"
        "Use the program's own proxy switch, or carry that host with `clearway cluster patch --tunnel HOST`.";
    ProxySchemeMismatch "proxy-scheme-mismatch" "The proxy's address has the wrong scheme"
        "The scheme says how to reach the proxy, not what passes through it. Most proxies need http://.";
    ProxyUrlMalformed "proxy-url-malformed" "The proxy's address is mistyped"
        "Write it like http://proxy.example.com:8080, and percent-encode the user and password.";
    PasswordInClear "password-in-clear" "The proxy's password is written in a file that others can read"
        "Keep it in a Secret or a keychain, and change it.";
    ProxyAuthRequired "proxy-auth-required" "The proxy wants a sign-in"
        "Give the proxy your user and current password.";
    ProxyUnreachable "proxy-unreachable" "The proxy cannot be reached"
        "Connect the VPN, correct the proxy's address, or remove it if this network has none.";
    ProxyLoopback "proxy-loopback" "A proxy on localhost has been copied into a VM or container"
        "Give it the address that it has for this computer; localhost there is the guest itself.";
    ProxyLeaked "proxy-leaked" "The proxy has leaked to every service of a VM"
        "Take it out of the VM's /etc/environment, and give it to the container engine alone.";
    ProxyDenied "proxy-denied" "The proxy refuses this destination"
        "Ask your IT team to allow this host and port, or use a mirror.";
    PacUnsupported "pac-unsupported" "A PAC file is set where a proxy is expected"
        "Command-line tools cannot read a PAC file. Give them the proxy that it names.";
    PacFailed "pac-failed" "The PAC file gives no usable answer"
        "Run `clearway pac` with its address to see the error, and tell your IT team.";
    SocksUnsupported "socks-unsupported" "The client cannot use this SOCKS proxy"
        "Unset a stray ALL_PROXY, write the scheme as socks5://, or give the client an http:// proxy.";
    TlsIntercepted "tls-intercepted" "The network inspects TLS with a certificate that this client does not trust"
        "Get the company's root certificate from your IT team, and give it to `clearway trust FILE`.";
    TlsInspectionIncompatible "tls-inspection-incompatible" "The client rejects the TLS of a device that inspects it"
        "Ask your IT team to exempt this host or update the device. Until then, relax that one check only.";
    TlsRevocationUnchecked "tls-revocation-unchecked" "Windows cannot check whether the certificate is revoked"
        "Make the check best-effort: --ssl-revoke-best-effort for curl, http.schannelCheckRevoke=false for git.";
    ProxyCertUntrusted "proxy-cert-untrusted" "The HTTPS proxy's own certificate is not trusted"
        "Get the company's root certificate from your IT team, and give it to `clearway trust FILE`.";
    CertNameMismatch "cert-name-mismatch" "The server's certificate does not list this address"
        "Use a name that the certificate lists, or set tls-server-name in the kubeconfig.";
    UpgradeStripped "upgrade-stripped" "A proxy or gateway drops the Upgrade header"
        "Have it pass Upgrade requests, or reach the server without it.";
    IdleTimeout "idle-timeout" "A proxy or gateway closes quiet connections"
        "Raise its idle timeout, or turn on keep-alives.";
    GrpcBadAuthority "grpc-bad-authority" "A gRPC caller sends the socket's path as :authority"
        "Upgrade the caller, or put `clearway bridge` in front of the socket. No proxy setting helps.";
    VpnRouteConflict "vpn-route-conflict" "The VPN has taken over a local VM's addresses"
        "Reach the VM through localhost, or move it to a range that the VPN does not claim.";
    VpnDnsMissing "vpn-dns-missing" "A VM does not use the VPN's DNS"
        "Have the VM resolve names through this computer.";
    SubnetOverlap "subnet-overlap" "A Docker or VM range hides a company range"
        "Move the bridge or the VM's network to a range that your company does not use.";
    MtuBlackHole "mtu-black-hole" "A VM's large packets are lost in the VPN"
        "Lower the VM's MTU to the tunnel's.";
    CaptivePortal "captive-portal" "This network wants you to sign in"
        "Open a browser and sign in. Do not trust the certificate that the network shows.";
    NotProxy "not-proxy" "The failure has nothing to do with a proxy or VPN"
        "Leave the proxy settings as they are, and look at the server.";
}

impl Cause {
    /// Whether one such fault takes out many routes at once, and is best shown once above them.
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
