#!/bin/sh
# Builds an image of BusyBox and these files, and pushes it as lab/NAME:1.
# usage: push-image.sh NAME [FILE...]
set -eu
repository=https://registry.example.test/v2/lab/$1
shift
type=application/vnd.docker
cd "$(mktemp -d)"

digest() { echo "sha256:$(sha256sum <"$1" | cut -d ' ' -f 1)"; }
describe() { echo "{\"mediaType\": \"$2\", \"digest\": \"$(digest "$1")\", \"size\": $(wc -c <"$1")}"; }

mkdir bin
cp /bin/busybox bin
ln -s busybox bin/sh
tar -cf layer.tar bin
[ $# = 0 ] || tar -rhf layer.tar "$@" 2>/dev/null
gzip -1k layer.tar
cat >config.json <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux", "config": {"Cmd": ["/bin/busybox", "sleep", "1d"]},
 "rootfs": {"type": "layers", "diff_ids": ["$(digest layer.tar)"]}}
END

for blob in layer.tar.gz config.json; do
  upload=$(curl -fsS -X POST -w '%header{location}' "$repository/blobs/uploads/")
  curl -fsS -T "$blob" "$upload&digest=$(digest "$blob")"
done
curl -fsS -X PUT -H "Content-Type: $type.distribution.manifest.v2+json" --data-binary @- \
  "$repository/manifests/1" <<END
{"schemaVersion": 2, "mediaType": "$type.distribution.manifest.v2+json",
 "config": $(describe config.json "$type.container.image.v1+json"),
 "layers": [$(describe layer.tar.gz "$type.image.rootfs.diff.tar.gzip")]}
END
