//! Finds certificates in PEM and in Java's trust stores.

use base64::prelude::{BASE64_STANDARD, Engine};

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";
const SEQUENCE: u8 = 0x30;
/// How a certificate's signed part starts: with its version, or in version 1 with its serial number.
const FIRST_TAGS: [u8; 2] = [0xa0, 0x02];

/// Each one's DER.
pub(super) fn in_pem(pem: &[u8]) -> Vec<Vec<u8>> {
    let decode = |block: &str| {
        let digits: String = block.split_once(END)?.0.split_whitespace().collect();
        BASE64_STANDARD.decode(digits).ok()
    };
    String::from_utf8_lossy(pem).split(BEGIN).skip(1).filter_map(decode).collect()
}

/// JKS, and the PKCS #12 that Java ships, both hold each certificate as plain DER.
pub(super) fn in_java_store(mut store: &[u8]) -> Vec<Vec<u8>> {
    let mut found = Vec::new();
    while !store.is_empty() {
        let length = certificate_length(store);
        found.extend(length.map(|length| store[..length].to_vec()));
        store = &store[length.unwrap_or(1)..];
    }
    found
}

/// A certificate is a sequence of its signed part, an algorithm and a bit string.
fn certificate_length(bytes: &[u8]) -> Option<usize> {
    let (parts, after) = value(bytes, SEQUENCE)?;
    let (signed, rest) = value(parts, SEQUENCE)?;
    let (_, rest) = value(value(rest, SEQUENCE)?.1, 0x03)?;
    (rest.is_empty() && FIRST_TAGS.contains(signed.first()?)).then(|| bytes.len() - after.len())
}

/// The content of the DER value with this tag at the start, and what follows it.
fn value(bytes: &[u8], tag: u8) -> Option<(&[u8], &[u8])> {
    match bytes.strip_prefix(&[tag])? {
        [length @ ..=0x7f, rest @ ..] | [0x81, length, rest @ ..] => {
            rest.split_at_checked(usize::from(*length))
        }
        [0x82, high, low, rest @ ..] => {
            rest.split_at_checked(u16::from_be_bytes([*high, *low]).into())
        }
        _ => None,
    }
}
