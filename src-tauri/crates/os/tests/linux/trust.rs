use clearway_core::proxy::Vars;
use clearway_os::trust::{TlsClient, roots};

use crate::sandbox::{sandboxed, write};

#[test]
fn each_client_reads_its_own_variables() {
    sandboxed(async |_| {
        write("own/company.pem", "-----BEGIN CERTIFICATE-----\nAQID\n-----END CERTIFICATE-----\n");
        for (name, value, trusting) in [
            ("UNRELATED", "own/company.pem", [false, false, false]),
            ("SSL_CERT_FILE", "own/company.pem", [true, true, false]),
            ("SSL_CERT_DIR", "missing:own", [true, false, false]),
            ("CURL_CA_BUNDLE", "own/company.pem", [false, true, false]),
            ("NODE_EXTRA_CA_CERTS", "own/company.pem", [false, false, true]),
        ] {
            let vars = Vars::from_iter([(name, value)]);
            let trusts = |client| roots(client, &vars).iter().any(|root| **root == [1, 2, 3]);
            assert_eq!(
                [TlsClient::Go, TlsClient::Curl, TlsClient::Node].map(trusts),
                trusting,
                "{name}"
            );
        }
    });
}
