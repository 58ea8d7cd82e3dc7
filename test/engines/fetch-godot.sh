#!/usr/bin/env bash
# Unpacks Godot 4 from Debian's testing suite into a folder, with the libraries that it needs, and leaves the system as
# it is. Debian 12 and 13 have only Godot 3. Usage: `test/engines/fetch-godot.sh FOLDER`, then put FOLDER/bin on PATH.
set -euo pipefail
mkdir -p "${1:?name a folder}"
folder=$(cd "$1" && pwd)
[ -x "$folder/bin/godot4" ] && exit

apt=$(mktemp -d)
trap 'rm -rf "$apt"' EXIT
mkdir -p "$apt"/{lists/partial,archives/partial,none} "$folder"/{root,bin}
touch "$apt/status"
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$' || true)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror:?apt has no Debian mirror} forky main" >"$apt/sources.list"
private=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/none" -o "Dir::Cache=$apt"
  -o "Dir::State::Lists=$apt/lists" -o "Dir::State::status=$apt/status" -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
apt-get "${private[@]}" update
apt-get "${private[@]}" install --download-only --no-install-recommends -y godot
for package in "$apt"/archives/*.deb; do dpkg-deb -x "$package" "$folder/root"; done

libraries=$(dirname "$folder"/root/usr/lib/*/libc.so.6)
loader=$(echo "$libraries"/ld-linux*)
cat >"$folder/bin/godot4" <<LAUNCHER
#!/bin/sh
exec "$loader" --library-path "$libraries:$libraries/pulseaudio" "$folder/root/usr/bin/godot" "\$@"
LAUNCHER
chmod +x "$folder/bin/godot4"
"$folder/bin/godot4" --headless --version
