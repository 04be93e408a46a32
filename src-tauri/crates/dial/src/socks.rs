//! The SOCKS5 handshake (RFC 1928 and 1929).

use std::net::IpAddr;

use clearway_core::proxy::{Credentials, Endpoint};
use clearway_core::route::FailureKind;

use crate::error::DialError;
use crate::http::Wire;

const VERSION: u8 = 5;
const NO_AUTH: u8 = 0;
const PASSWORD: u8 = 2;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

/// Returns whether the proxy wants the password that was offered.
pub(crate) async fn greet(wire: &mut Wire, offer_password: bool) -> Result<bool, DialError> {
    let greeting: &[u8] =
        if offer_password { &[VERSION, 2, NO_AUTH, PASSWORD] } else { &[VERSION, 1, NO_AUTH] };
    wire.send(greeting).await?;
    match wire.take(2).await?[..] {
        [VERSION, NO_AUTH] => Ok(false),
        [VERSION, PASSWORD] if offer_password => Ok(true),
        [VERSION, _] => Err(DialError::auth_required("SOCKS5", "the SOCKS proxy wants a sign-in")),
        _ => Err(not_socks()),
    }
}

/// Returns whether the proxy accepts the password.
pub(crate) async fn authenticate(
    wire: &mut Wire,
    credentials: &Credentials,
) -> Result<bool, DialError> {
    let mut message = vec![1];
    push_counted(&mut message, &credentials.user)?;
    push_counted(&mut message, credentials.password.expose())?;
    wire.send(&message).await?;
    Ok(wire.take(2).await?[1] == 0)
}

pub(crate) async fn connect(wire: &mut Wire, target: &Endpoint) -> Result<(), DialError> {
    let mut message = vec![VERSION, CONNECT, 0];
    match target.ip() {
        Some(IpAddr::V4(address)) => message.extend([IPV4].into_iter().chain(address.octets())),
        Some(IpAddr::V6(address)) => message.extend([IPV6].into_iter().chain(address.octets())),
        None => {
            message.push(NAME);
            push_counted(&mut message, &target.host)?;
        }
    }
    message.extend(target.port.to_be_bytes());
    wire.send(&message).await?;

    let address_length = match wire.take(4).await?[..] {
        [VERSION, 0, _, IPV4] => 4,
        [VERSION, 0, _, IPV6] => 16,
        [VERSION, 0, _, NAME] => usize::from(wire.take(1).await?[0]),
        [VERSION, code @ 1..=255, ..] => return Err(refusal(code)),
        _ => return Err(not_socks()),
    };
    wire.take(address_length + size_of::<u16>()).await.map(drop)
}

/// Gives each refusal the status that an HTTP proxy would, so that one diagnosis serves both kinds.
fn refusal(code: u8) -> DialError {
    let (status, meaning) = match code {
        2 => (403, "not allowed by its rules"),
        3 => (503, "network unreachable"),
        4 => (503, "host unreachable"),
        5 => (503, "connection refused"),
        6 => (504, "timed out"),
        7 | 8 => (501, "not supported"),
        _ => (502, "general failure"),
    };
    DialError::new(FailureKind::ProxyStatus(status), format!("SOCKS reply {code}: {meaning}"))
}

fn push_counted(message: &mut Vec<u8>, text: &str) -> Result<(), DialError> {
    let too_long = |_| {
        DialError::new(FailureKind::Other, "SOCKS allows 255 bytes for a host, user or password")
    };
    message.push(u8::try_from(text.len()).map_err(too_long)?);
    message.extend(text.as_bytes());
    Ok(())
}

fn not_socks() -> DialError {
    DialError::new(FailureKind::WrongProtocol, "the answer is not SOCKS5")
}
