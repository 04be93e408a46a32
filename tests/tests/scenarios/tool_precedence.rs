//! What each real tool makes of all its files together: Clearway's proxy wins, and the user's bypass entries hold.

use clearway_tests::Network::{Home, Office};
use clearway_tests::{Laptop, Proxy, SETTINGS, eventually};
use serde_json::Value as Json;

use crate::story::{RELAY_ON, at};
use crate::tool_sign_ins::NPM;
use crate::tools::{TOOLS, work};

const GIT: &str = TOOLS[0].3;
const HOME: &str = "[[profile]]\nname = 'home'\nproxy = 'direct'\n";

#[track_caller]
fn row(laptop: &Laptop, target: &str) -> Json {
    let listed: Json = laptop.clearway("tools --json").succeeds().json();
    let mut tools = listed["tools"].as_array().into_iter().flatten();
    tools.find(|tool| tool["target"] == target).cloned().unwrap_or_default()
}

#[track_caller]
fn gits_proxy(laptop: &Laptop, folder: &str, url: &str) -> String {
    let asked = laptop.run(&format!("git -C {folder} config --get-urlmatch http.proxy {url}"));
    asked.stdout.trim().to_owned()
}

#[test]
fn git_uses_the_profiles_proxy_whichever_of_its_files_had_another() {
    const OLD: &str = "[http]\n\tproxy = http://old.corp.test:8080\n";
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.write(
        ".gitconfig",
        "[http]\n\tpostBuffer = 1048576\n[include]\n\tpath = ~/.gitconfig.local\n\tpath = .gitconfig.it\n\
         [includeIf \"gitdir:~/work/\"]\n\tpath = .gitconfig.work\n\
         [http \"https://www.example.test\"]\n\tproxy = old:1\n[http \"https://own.test\"]\n\tproxy =\n",
    );
    for file in [".gitconfig.local", ".gitconfig.it", ".gitconfig.work", ".config/git/config"] {
        laptop.write(file, OLD);
    }
    laptop.run("chmod a-w .gitconfig.it && git init -q work").succeeds();
    laptop.configure(&(work(Proxy::Plain, "") + HOME));
    let before = laptop.files();
    laptop.clearway("tools on git --yes").succeeds();
    for (network, profile) in [(Office, "work"), (Home, "home"), (Office, "work")] {
        lab.join(network);
        laptop.clearway(&format!("use {profile}")).succeeds();
        laptop.run(&format!("{GIT} && cd work && {GIT}")).succeeds();
        assert_eq!(row(laptop, "git")["state"], "current");
    }
    assert_eq!(gits_proxy(laptop, ".", "https://own.test/"), "");

    laptop.write(".gitconfig.work", "[http \"https://www.example.test\"]\n\tproxy = old:2\n");
    let git = row(laptop, "git");
    assert_eq!(git["state"], "changed");
    assert!(git["problem"].to_string().contains(".gitconfig.work"), "{git}");
    laptop.write(".gitconfig.work", OLD);
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(laptop.files(), before);
}

#[test]
fn without_the_relay_git_bypasses_any_subdomain_scheme_and_port() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(&work(Proxy::Plain, ""));
    laptop.clearway("tools on git --yes").succeeds();
    for url in [
        "https://corp.test/",
        "https://git.eu.corp.test/",
        "https://git.corp.test:8443/",
        "http://git.corp.test/",
        "http://10.1.2.3/",
    ] {
        assert_eq!(gits_proxy(laptop, ".", url), "", "{url}");
    }
    assert_eq!(gits_proxy(laptop, ".", "https://notcorp.test/"), Proxy::Plain.to_string());

    // Squid cannot resolve this name, so a clone that works has gone direct.
    laptop.administer("echo '127.0.0.2 git.a.eu.corp.test' >>/etc/hosts");
    let commit = "git -c user.name=a -c user.email=a@a commit -q --allow-empty -m a";
    laptop
        .run(&format!("git init -q /tmp/app && cd /tmp/app && {commit} && git update-server-info"))
        .succeeds();
    laptop.start("git", "python3 -m http.server --bind 127.0.0.2 --directory /tmp 9418");
    laptop.await_listener("git", "127.0.0.2:9418");
    laptop
        .run("git clone -q http://git.a.eu.corp.test:9418/app/.git app && git -C app fetch")
        .succeeds();
    laptop.run(&format!("cd app && {GIT}")).succeeds();
}

#[test]
fn npm_pip_and_cargo_are_not_left_with_a_proxy_from_a_lower_file() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.write(".npmrc", "prefix=${HOME}/.npm-global\nfetch-retries=0\nupdate-notifier=false\n");
    laptop.write(".npm-global/etc/npmrc", "https-proxy=http://old:1\n");
    laptop.write(".config/pip/pip.conf", "[global]\nretries = 0\n");
    laptop
        .write(".pip/pip.conf", "[global]\nproxy = http://old:1\n[index]\nproxy = http://old:1\n");
    laptop.write(".gitconfig", "[http]\n\tproxy = http://old:1\n");
    laptop.write(
        ".cargo/config.toml",
        "[net]\nretry = 0\n[source.fastproxy]\nregistry = \"https://mirror.example/index\"\n",
    );
    laptop.configure(&(work(Proxy::Plain, "targets = ['npm', 'pip', 'cargo']\n") + HOME));
    for (network, profile) in [(Home, "home"), (Office, "work")] {
        lab.join(network);
        laptop.clearway(&format!("use {profile}")).succeeds();
        for command in [NPM, TOOLS[2].3, TOOLS[3].3] {
            laptop.run(command).succeeds();
        }
    }
    assert_eq!(row(laptop, "cargo")["holds"].as_array().unwrap().len(), 1);

    laptop.set_variable("PIP_PROXY", "http://old:1");
    laptop.run(TOOLS[2].3).fails_with("");
    let pip = row(laptop, "pip");
    assert!(pip["state"] == "changed" && pip["problem"].to_string().contains("PIP_PROXY"), "{pip}");
}

/// In the office only the proxy leads to the website, so a tool that bypasses it cannot resolve it.
#[test]
fn own_bypass_entries_stay_direct_with_the_relay_and_through_rewrites() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.write(".npmrc", "noproxy=npm.build.example\nfetch-retries=0\nupdate-notifier=false\n");
    laptop.write(
        ".gradle/gradle.properties",
        "systemProp.http.nonProxyHosts=localhost|*.build.example\n",
    );
    laptop.write(
        ".m2/settings.xml",
        "<settings><proxies><proxy><host>old</host><nonProxyHosts>www.example.test</nonProxyHosts></proxy></proxies>\
         <mirrors><mirror><id>lab</id><mirrorOf>*</mirrorOf><url>http://www.example.test/maven</url></mirror></mirrors></settings>",
    );
    laptop.configure(&work(Proxy::Plain, "targets = ['npm', 'gradle', 'maven']\n"));
    let _daemon = laptop.start_daemon();
    eventually("npm's proxy", || laptop.run(NPM).result());
    laptop.run("sed -i 's/^noproxy=.*/&,www.example.test/' .npmrc").succeeds();
    laptop.write(SETTINGS, &format!("{}{RELAY_ON}", laptop.read(SETTINGS)));
    eventually("the relay", || {
        laptop.run("grep -c 7429 .npmrc .gradle/gradle.properties .m2/settings.xml | grep -v :0 | wc -l | grep 3").result()
    });
    laptop.run("grep noproxy .npmrc").says("=npm.build.example,").never_says("corp.test");
    laptop.run(NPM).fails_with("getaddrinfo");

    laptop.write("app/build.gradle", "['a.build.example', 'b.example'].each { println it + ' ' + ProxySelector.default.select(new URI('https://' + it)) }");
    let chosen = laptop.run("cd app && gradle --no-daemon --offline --quiet help").succeeds();
    chosen.says("a.build.example [DIRECT]").says("b.example [HTTP @");
    laptop.write(
        "app/pom.xml",
        "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>\
         <parent><groupId>lab</groupId><artifactId>parent</artifactId><version>1</version></parent></project>",
    );
    laptop.run("cd app && mvn --batch-mode validate").fails_with("Could not transfer artifact");
}
