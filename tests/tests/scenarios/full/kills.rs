//! The real program, killed in the middle of its writes.

use clearway_tests::{Dice, Files, Laptop};

use crate::faults::{LOCALHOST, about_to_write};

const UNDO: &str = "undo --all --yes";
/// Every system call by which a change reaches the disk.
const WRITING: [&str; 7] = ["mkdir", "fchmod", "fsync", "rename", "linkat", "unlink", "rmdir"];

/// One command, from a home that can be put back.
struct Trial<'l> {
    laptop: &'l Laptop,
    command: &'static str,
    name: usize,
    original: Files,
    before: Files,
    after: Files,
}

fn trials(laptop: &Laptop) -> Vec<Trial<'_>> {
    let original = laptop.files();
    let trial = |(name, command)| {
        laptop.run(&format!("cp -a . /tmp/home-{name}")).succeeds();
        let before = laptop.files();
        laptop.clearway(command).succeeds();
        Trial { laptop, command, name, original: original.clone(), before, after: laptop.files() }
    };
    ["apply --yes", LOCALHOST, UNDO].into_iter().enumerate().map(trial).collect()
}

impl Trial<'_> {
    /// `None` if `killer` let it finish, and else whether it was in the middle of a change.
    fn run(&self, killer: &str) -> Option<bool> {
        let laptop = self.laptop;
        laptop
            .run(&format!("find . -mindepth 1 -delete && cp -a /tmp/home-{}/. .", self.name))
            .succeeds();
        let was_killed = !laptop.run(&format!("{killer} clearway {}", self.command)).is_success();
        let is_whole = |name: &String, now: &Files| {
            [&self.before, &self.after].iter().any(|then| then.get(name) == now.get(name))
        };
        let now = laptop.files();
        assert!(
            self.before.keys().chain(self.after.keys()).all(|name| is_whole(name, &now)),
            "{killer}"
        );
        let was_mid_change = laptop
            .run(r#"grep '"pending": {' .local/state/clearway/journal/index.json"#)
            .is_success();

        laptop.clearway("history").succeeds();
        let now = laptop.files();
        assert!(now.keys().all(|name| is_whole(name, &now)), "{killer} has left {:?}", now.keys());
        let [rc, profile] = [".bashrc", ".profile"].map(|name| now[name] == self.before[name]);
        assert_eq!(rc, profile, "{killer} has left half of a change");
        laptop.clearway(UNDO).succeeds();
        assert_eq!(laptop.files(), self.original, "{killer}");
        was_killed.then_some(was_mid_change)
    }
}

#[test]
fn at_every_step_of_apply_and_undo() {
    let lab = about_to_write();
    for trial in trials(lab.laptop()) {
        let at_each = |call| {
            let trial = &trial;
            (1..).map_while(move |nth| trial.run(&format!("strace -f -b execve -o /dev/null -e trace={call} -e inject={call}:signal=KILL:when={nth}")))
        };
        assert!(
            WRITING.into_iter().flat_map(at_each).filter(|&was_mid_change| was_mid_change).count()
                > 5
        );
    }
}

/// The time counts from the diff, just after which the writes begin. strace slows those down to fill it.
#[test]
fn at_200_random_moments() {
    let lab = about_to_write();
    let killer = r#"coproc { exec strace -D -f -b execve -o /dev/null -e trace=fsync,rename -e inject=fsync,rename:delay_enter=3000 "${@:2}"; }
        read -r <&"${COPROC[0]}"; sleep "$1"; kill -9 "$COPROC_PID"; exit 1"#;
    lab.laptop().write("/tmp/kill-after", killer);
    let (trials, mut dice) = (trials(lab.laptop()), Dice::seeded());
    let outcomes = trials
        .iter()
        .cycle()
        .take(200)
        .map(|trial| trial.run(&format!("bash /tmp/kill-after 0.{:06}", dice.below(150_000))));
    assert!(outcomes.flatten().filter(|&was_mid_change| was_mid_change).count() > 0);
}
