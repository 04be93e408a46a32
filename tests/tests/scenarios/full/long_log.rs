//! A log that is far larger than the memory in which it is read.

use clearway_tests::Lab;

#[test]
fn explain_reads_100_mb_as_a_stream() {
    let lab = Lab::start();
    let noise =
        "yes \"2031-01-02T03:04:05Z INFO request $(seq -s ' ' 60) answered\" | head -c 100M";
    let peak = "import resource as r, subprocess as s; s.run(['clearway', 'explain']); \
                assert r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss < 70_000";
    let line =
        format!("({noise}; echo; echo 'Proxy Authentication Required') | python3 -c \"{peak}\"");
    lab.laptop().run(&line).succeeds().says("proxy-auth-required");
}
