//! A hostile network: the one at home, once it answers for the company's names.

use crate::Lab;
use crate::lab::serve_web;

const ROUTER: &str = "192.168.77.1";

impl Lab {
    /// Resolves every name in `corp.test` to the home router, which serves a PAC file and runs a Squid.
    pub fn start_impostor(&self) {
        let files = "--conf-file=/run/lab/dnsmasq.conf --conf-file=/run/lab/home/dns.conf";
        self.home.start("dns", &format!("dnsmasq {files} --address=/corp.test/{ROUTER}"));
        self.home.await_listener("dns", &format!("{ROUTER}:53"));
        serve_web(&self.home, ROUTER);
        self.home.start("squid", "squid -N -n impostor -f /run/lab/home/impostor.conf");
        self.home.await_listener("squid", &format!("{ROUTER}:3133"));
    }

    /// Each `Proxy-Authorization` header that the impostor has been sent.
    pub fn stolen_sign_ins(&self) -> Vec<String> {
        let log = self.home.log("access");
        let headers = log.lines().filter_map(|line| line.split(' ').nth(1));
        headers.filter(|&header| header != "-").map(str::to_owned).collect()
    }
}
