//! Reads the command line that an engine gives to runc or crun.

/// A command that starts a process.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Invocation<'a> {
    Create { bundle: &'a str },
    Exec { global_options: Vec<&'a str>, process_file: &'a str, id: &'a str },
}

impl<'a> Invocation<'a> {
    pub(super) fn of(arguments: &[&'a str]) -> Option<Self> {
        let at = arguments.iter().position(|word| matches!(*word, "create" | "run" | "exec"))?;
        let (global, own) = arguments.split_at(at);
        if own[0] != "exec" {
            return Some(Self::Create { bundle: value(own, "--bundle", "-b").unwrap_or(".") });
        }
        // Only this one, since an error of ours must not end up in the engine's log.
        let global_options = value(global, "--root", "--root").map(|root| vec!["--root", root]);
        Some(Self::Exec {
            global_options: global_options.unwrap_or_default(),
            process_file: value(own, "--process", "-p")?,
            id: own.last()?,
        })
    }
}

fn value<'a>(words: &[&'a str], long: &str, short: &str) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(at, word)| {
        let next = words.get(at + 1).copied().filter(|_| [long, short].contains(word));
        next.or_else(|| word.strip_prefix(long)?.strip_prefix('='))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<Invocation<'_>> {
        Invocation::of(&line.split(' ').collect::<Vec<_>>())
    }

    #[test]
    fn each_engines_spelling_is_read() {
        let create = |bundle| Some(Invocation::Create { bundle });
        assert_eq!(read("--root /r --log /l create --bundle /b --pid-file /p id"), create("/b"));
        assert_eq!(read("--log-format=json run --bundle=/b id"), create("/b"));
        assert_eq!(read("run id"), create("."));
        assert_eq!(read("--root /r delete id"), None);
        assert_eq!(
            read("--root=/r --log /l exec --process /p --detach id"),
            Some(Invocation::Exec {
                global_options: vec!["--root", "/r"],
                process_file: "/p",
                id: "id"
            })
        );
    }
}
