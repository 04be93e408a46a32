/// A kind of program, by where it looks for CA certificates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TlsClient {
    Go,
    Curl,
    Node,
}
