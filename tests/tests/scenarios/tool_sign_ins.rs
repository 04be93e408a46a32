//! Real tools that sign in to real Squid by themselves go on working once Clearway looks after them.

use clearway_tests::Network::{Home, Office};
use clearway_tests::{Laptop, PASSWORD, Proxy, SETTINGS, USER, eventually};

use crate::story::{FROM_PROXY, RELAY_ON, at};
use crate::tools::{TOOLS, work};

/// The part of the password that is the same however it is escaped.
const SECRET: &str = "w0rd";
const MAVEN: &str = "cd app && rm -rf ~/.m2/repository && mvn --batch-mode validate";
const GRADLE: &str = "cd app && gradle --no-daemon --quiet --refresh-dependencies help";
const GIT: &str = TOOLS[0].3;
/// npm answers from its cache when the network fails.
pub(crate) const NPM: &str = "rm -rf /tmp/npm; NODE_EXTRA_CA_CERTS=/run/lab/pki/public-ca.crt PATH=/run/lab/node/bin:$PATH \
    npm view tiny --cache /tmp/npm --registry https://www.example.test/npm/";
const KEYCHAIN: &str = "secret-tool lookup service clearway username alice";

/// Gives each tool the sign-in as people write it. Returns its target, its file and a command that needs the proxy.
fn sign_in_by_hand(laptop: &Laptop) -> [(&'static str, &'static str, &'static str); 6] {
    let (url, port) = (Proxy::Basic.with_password(), Proxy::Basic.port());
    let maven = format!(
        "<settings>\n  <proxies>\n    <proxy>\n      <id>work</id>\n      <host>proxy.corp.test</host>\n      <port>{port}</port>\n      \
         <username>{USER}</username>\n      <password>{PASSWORD}</password>\n      <nonProxyHosts>*.build.example</nonProxyHosts>\n    </proxy>\n  </proxies>\n  \
         <mirrors><mirror><id>lab</id><mirrorOf>*</mirrorOf><url>http://www.example.test/maven</url></mirror></mirrors>\n</settings>\n"
    );
    let gradle = format!(
        "systemProp.http.proxyHost=proxy.corp.test\nsystemProp.http.proxyPort={port}\nsystemProp.http.proxyUser={USER}\nsystemProp.http.proxyPassword={PASSWORD}\n"
    );
    laptop.write(
        "app/pom.xml",
        "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>\
         <parent><groupId>lab</groupId><artifactId>parent</artifactId><version>1</version></parent></project>",
    );
    laptop.write(
        "app/build.gradle",
        "repositories { maven { url 'http://www.example.test/maven' } }\n\
         configurations.detachedConfiguration(dependencies.create('lab:parent:1@pom')).resolve()",
    );
    // Gradle wants a trust store even for http.
    laptop.write("app/gradle.properties", "systemProp.javax.net.ssl.trustStore=/tmp/roots\n");
    laptop
        .run("keytool -importcert -noprompt -keystore /tmp/roots -storepass changeit -file /run/lab/pki/public-ca.crt")
        .succeeds();
    let files = [
        ("git", ".gitconfig", GIT, format!("[http]\n\tproxy = {url}\n")),
        ("npm", ".npmrc", NPM, format!("proxy={url}\nfetch-retries=0\nupdate-notifier=false\n")),
        ("pip", TOOLS[2].1, TOOLS[2].3, format!("[global]\nproxy = {url}\nretries = 0\n")),
        ("cargo", TOOLS[3].1, TOOLS[3].3, format!("[http]\nproxy = '{url}'\n[net]\nretry = 0\n")),
        ("maven", ".m2/settings.xml", MAVEN, maven),
        ("gradle", ".gradle/gradle.properties", GRADLE, gradle),
    ];
    files.map(|(tool, file, command, text)| {
        laptop.write(file, &text);
        (tool, file, command)
    })
}

#[track_caller]
fn assert_no_password_in_state(laptop: &Laptop) {
    let search =
        format!("grep -rlI --exclude-dir=copies {SECRET} .local/state/clearway .config/clearway");
    laptop.run(&search).exits_with(1);
}

#[test]
fn without_the_relay_a_sign_in_stays_with_its_proxy_on_every_network() {
    let lab = at(Office);
    let laptop = lab.laptop();
    let tools = sign_in_by_hand(laptop);
    let own = tools.map(|(_, file, _)| laptop.read(file));
    let others = format!(
        "[[profile]]\nname = 'home'\nproxy = 'direct'\n[[profile]]\nname = 'client'\nproxy = '{}'\n",
        Proxy::Plain
    );
    laptop.configure(&(work(Proxy::Basic, "") + &others));
    for (tool, ..) in tools {
        laptop.clearway(&format!("tools on {tool} --yes")).succeeds().never_says(SECRET);
    }
    laptop.run(GIT).succeeds();

    lab.join(Home);
    laptop.clearway("use home").succeeds().never_says(SECRET);
    tools[..4].iter().for_each(|(.., command)| drop(laptop.run(command).succeeds()));
    lab.join(Office);
    laptop.clearway("use client").succeeds().never_says(SECRET);
    laptop.run("cat .gitconfig .npmrc .config/pip/pip.conf .cargo/config.toml .gradle/gradle.properties").never_says(SECRET);

    laptop.clearway("use work").succeeds().never_says(SECRET);
    tools.iter().for_each(|(.., command)| drop(laptop.run(command).succeeds()));
    assert_eq!(lab.company().failed_sign_ins(), 0);
    assert_no_password_in_state(laptop);
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(tools.map(|(_, file, _)| laptop.read(file)), own);
}

#[test]
fn with_the_relay_a_sign_in_moves_to_the_keychain() {
    let lab = at(Office);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    desktop.start_keyring();
    let tools = sign_in_by_hand(laptop);
    let own = tools.map(|(_, file, _)| laptop.read(file));
    laptop.configure(&work(Proxy::Basic, RELAY_ON));
    for tool in ["git", "maven", "gradle", "npm"] {
        let preview = laptop.clearway(&format!("tools on {tool} --dry-run")).never_says(SECRET);
        preview.says("moves to your keychain").says("+user = \"alice\"");
    }
    laptop.run(KEYCHAIN).fails_with("");

    for (tool, _, command) in tools {
        laptop.clearway(&format!("tools on {tool} --yes")).succeeds().never_says(SECRET);
        laptop.run(command).succeeds();
    }
    assert_eq!(laptop.run(KEYCHAIN).succeeds().stdout, PASSWORD);
    laptop
        .run("cat .gitconfig .npmrc .gradle/gradle.properties")
        .says("127.0.0.1")
        .never_says(SECRET);
    laptop.clearway("apply").says("nothing to change");
    assert_no_password_in_state(laptop);
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(tools.map(|(_, file, _)| laptop.read(file)), own);
}

#[test]
fn a_tool_keeps_its_sign_in_while_that_cannot_move() {
    let lab = at(Office);
    let laptop = lab.laptop();
    sign_in_by_hand(laptop);
    let home =
        "when = { dns_suffix = 'corp.test' }\n[[profile]]\nname = 'home'\nproxy = 'direct'\n";
    laptop.configure(&(work(Proxy::Basic, &format!("targets = ['git']\n{RELAY_ON}")) + home));
    let desktop = lab.start_desktop();
    let _daemon = laptop.start_daemon();
    laptop.await_service_at_rest();
    laptop.run(GIT).succeeds();
    lab.join(Home);
    eventually("git at home", || laptop.run(GIT).result());
    lab.join(Office);
    eventually("git in the office", || laptop.run(GIT).result());

    laptop
        .clearway("tools on npm --yes")
        .succeeds()
        .says("npm keeps its own sign-in")
        .says("keychain");
    laptop.run(NPM).succeeds();

    desktop.start_keyring();
    laptop
        .command("secret-tool store --label=x service clearway username alice")
        .input("other")
        .run()
        .succeeds();
    laptop.clearway("apply --yes").succeeds().says("another password for alice");
    assert_eq!(laptop.run(KEYCHAIN).stdout, "other");
    assert!(!laptop.read(SETTINGS).contains("user"));
    laptop.run(GIT).succeeds();
    assert_no_password_in_state(laptop);
}

#[test]
fn git_with_only_a_user_keeps_asking_its_helper_until_the_keychain_has_the_password() {
    let lab = at(Office);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    desktop.start_keyring();
    let url = Proxy::Basic.to_string().replace("://", "://alice@");
    laptop
        .write(".gitconfig", &format!("[http]\n\tproxy = {url}\n[credential]\n\thelper = store\n"));
    laptop.write(".git-credentials", &format!("{}\n", Proxy::Basic.with_password()));
    laptop.configure(&work(Proxy::Basic, RELAY_ON));
    let said = laptop.clearway("tools on git --yes").succeeds();
    laptop.run(GIT).succeeds();
    said.says("clearway login work");

    laptop.write(
        SETTINGS,
        &laptop.read(SETTINGS).replace("name = 'work'", "name = 'work'\nuser = 'alice'"),
    );
    laptop.command("clearway login work --password-stdin").input(PASSWORD).run().succeeds();
    eventually("the relay", || laptop.run("git config http.proxy | grep 127.0.0.1").result());
    laptop.run(GIT).succeeds();
}

#[test]
fn apt_and_gnome_keep_their_sign_in_and_their_own_entries() {
    const GNOME: &str = "org.gnome.system.proxy";
    let lab = at(Office);
    let (laptop, _desktop) = (lab.laptop(), lab.start_desktop());
    laptop.administer(&format!(
        "rm /etc/apt/apt.conf.d/*; echo 'alice ALL=NOPASSWD: ALL' >/etc/sudoers.d/alice; \
         echo 'Acquire::http::Proxy \"{}\"; Acquire::http::Proxy::www.example.test \"http://old:1\";' >/etc/apt/apt.conf.d/95proxy",
        Proxy::Basic.with_password()
    ));
    for setting in [
        " mode manual",
        " ignore-hosts \"['*.build.example']\"",
        ".http host proxy.corp.test",
        ".http port 3129",
        ".http use-authentication true",
        ".http authentication-user alice",
        ".http authentication-password w0rd",
    ] {
        laptop.run(&format!("gsettings set {GNOME}{setting}")).succeeds();
    }
    let client = format!("[[profile]]\nname = 'client'\nproxy = '{}'\n", Proxy::Plain);
    laptop.configure(&(work(Proxy::Basic, "targets = ['apt', 'system']\n") + &client));
    let listing = || laptop.run(&format!("gsettings list-recursively {GNOME}"));
    for (profile, signs_in) in [("work", true), ("client", false), ("work", true)] {
        laptop.clearway(&format!("use {profile}")).succeeds().never_says(SECRET);
        laptop.clearway("apply --yes").succeeds().never_says(SECRET);
        let fetch = "/usr/lib/apt/apt-helper download-file http://www.example.test/ /tmp/page";
        laptop.run(&format!("rm -f /tmp/page; {fetch} && cat /tmp/page")).says(FROM_PROXY);
        listing()
            .says(&format!("use-authentication {signs_in}"))
            .says("['*.build.example', ")
            .says("'localhost'");
    }
    assert_no_password_in_state(laptop);
}
