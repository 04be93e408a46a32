#!/bin/sh
# Makes the deb and the rpm from one tree of files.
# usage, from the repository's root: build.sh PROGRAMS OUTPUT VERSION
set -eu
umask 022
programs=$1 output=$2 version=$3 here=$PWD/installers/linux
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/tree

put() { install -D -m "${3:-644}" "$1" "$tree/usr/$2"; }
generated() { HOME=$work "$programs/clearway" generate "$1" >"$work/$1" && put "$work/$1" "share/$2"; }
put "$programs/clearway" bin/clearway 755
put "$programs/clearway-desktop" bin/clearway-desktop 755
for machine in x86_64 aarch64; do put "$programs/clearway-agent-$machine" "lib/clearway/clearway-agent-$machine" 755; done
put "$here/withdraw.sh" lib/clearway/withdraw 755
put "$here/clearway.service" lib/systemd/user/clearway.service
put "$here/app.clearway.desktop" share/applications/app.clearway.desktop
put icons/app.svg share/icons/hicolor/scalable/apps/clearway.svg
for size in 32 128 256 512; do put "icons/app-$size.png" "share/icons/hicolor/${size}x$size/apps/clearway.png"; done
put LICENSE share/doc/clearway/copyright
generated bash bash-completion/completions/clearway
generated zsh zsh/vendor-completions/_clearway
generated fish fish/vendor_completions.d/clearway.fish
generated man man/man1/clearway.1
gzip -9n "$tree/usr/share/man/man1/clearway.1"

rm -f "$output"/*.deb "$output"/*.rpm
rpmbuild --quiet -bb "$here/clearway.spec" --define "_topdir $work/rpm" --define "_rpmdir $output" \
  --define "tree $tree" --define "version $version"

# dpkg-shlibdeps wants to be in a source package.
mkdir "$work/debian" "$tree/DEBIAN"
: >"$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O tree/usr/bin/* 2>/dev/null)
sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$(dpkg --print-architecture)/" \
  -e "s/@SIZE@/$(du -sk "$tree" | cut -f 1)/" -e "s/@LIBRARIES@/${libraries#*=}/" "$here/control" >"$tree/DEBIAN/control"
install -m 755 "$here/prerm" "$tree/DEBIAN"
dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$output"
