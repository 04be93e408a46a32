%global _build_id_links none
%global _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global __os_install_post %{nil}
%global _binary_payload w6.gzdio

Name: clearway
Version: %{version}
Release: 1
Summary: Keeps Kubernetes and containers working behind a proxy or VPN
License: Apache-2.0
# The tray loads it at run time, so rpm does not find it by itself.
Requires: libayatana-appindicator3.so.1()(64bit)
Requires(preun): util-linux

%description
Clearway detects proxy and VPN settings, shows the state of each route, fixes
NO_PROXY and kubeconfigs, and switches proxy profiles when the network changes.

%install
cp -a %{tree}/usr %{buildroot}
mv %{buildroot}/usr/share/zsh/vendor-completions %{buildroot}/usr/share/zsh/site-functions

%preun
if [ "$1" = 0 ]; then /usr/lib/clearway/withdraw; fi

%files
/usr/bin/*
/usr/lib/clearway
/usr/lib/systemd/user/*
/usr/share/applications/*
/usr/share/bash-completion/completions/*
/usr/share/doc/clearway
/usr/share/fish/vendor_completions.d/*
/usr/share/icons/hicolor/*/apps/*
/usr/share/man/man1/*
/usr/share/zsh/site-functions/*
