//! A trust store for Java, which reads no PEM file.

use sha1::{Digest, Sha1};

use super::environment::Variables;
use super::{Additions, Rootfs, certificates};

/// Every JVM reads it, and an option on the command line still wins.
const OPTIONS: &str = "JAVA_TOOL_OPTIONS";
const STORE_OPTION: &str = "-Djavax.net.ssl.trustStore=";
const PASSWORD_OPTION: &str = "-Djavax.net.ssl.trustStorePassword=";
const DEFAULT_PASSWORD: &str = "changeit";
const SYSTEM_STORES: [&str; 2] = ["/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"];

/// `bundle` stands in for the store of a JDK that the container has yet to install.
pub(super) fn add(
    additions: &mut Additions,
    rootfs: &Rootfs,
    variables: &Variables,
    company: &str,
    bundle: &[u8],
) {
    let options = variables.get(OPTIONS).unwrap_or_default();
    let option = |name| options.split_whitespace().rev().find_map(|word| word.strip_prefix(name));
    let read = |path: &str| {
        Some(certificates::in_java_store(&rootfs.read(path)?)).filter(|found| !found.is_empty())
    };
    let own = match option(STORE_OPTION).map(read) {
        // An encrypted store cannot be extended, and replacing it would lose its certificates.
        Some(None) => return,
        Some(own) => own,
        None => default_stores(variables).find_map(|path| read(&path)),
    };
    let all = match own {
        Some(own) => [own, certificates::in_pem(company.as_bytes())].concat(),
        None => certificates::in_pem(bundle),
    };
    let store = jks(&all, option(PASSWORD_OPTION).unwrap_or(DEFAULT_PASSWORD));
    let path = additions.add_file("cacerts", store);
    let value = format!("{options} {STORE_OPTION}{path}");
    additions.set(variables, OPTIONS, value.trim_start().to_owned());
}

fn default_stores(variables: &Variables) -> impl Iterator<Item = String> {
    let on_path = variables.get("PATH").unwrap_or_default().split(':');
    let homes = variables.get("JAVA_HOME").into_iter();
    let homes = homes.chain(on_path.filter_map(|folder| folder.strip_suffix("/bin")));
    let stores = homes
        .flat_map(|home| ["lib", "jre/lib"].map(|lib| format!("{home}/{lib}/security/cacerts")));
    stores.chain(SYSTEM_STORES.map(str::to_owned))
}

/// Every Java reads JKS, also where it expects PKCS #12, and needs no password for it.
fn jks(certificates: &[Vec<u8>], password: &str) -> Vec<u8> {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    /// The format mixes these words into its checksum.
    const SALT: &[u8] = b"Mighty Aphrodite";
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store = [MAGIC, VERSION, certificates.len() as u32].map(u32::to_be_bytes).concat();
    for (number, der) in certificates.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&format!("ca-{number}")));
        let creation_time = 0u64;
        store.extend(creation_time.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((der.len() as u32).to_be_bytes());
        store.extend(der);
    }
    let password: Vec<_> = password.encode_utf16().flat_map(u16::to_be_bytes).collect();
    store.extend(
        Sha1::new().chain_update(password).chain_update(SALT).chain_update(&store).finalize(),
    );
    store
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stores_certificates_are_found_again() {
        let certificate = |serial| vec![0x30, 10, 0x30, 3, 2, 1, serial, 0x30, 0, 3, 1, 0];
        let all = [certificate(1), certificate(0x30)];
        assert_eq!(certificates::in_java_store(&jks(&all, DEFAULT_PASSWORD)), all);
    }
}
