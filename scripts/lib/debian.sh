# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # $build comes from common.sh
# Fetches Debian packages of another suite or architecture, with signatures
# checked and without touching the system's apt set-up.

# Prints the mirror from which apt gets Debian's main archive.
debian_mirror() {
	# shellcheck disable=SC2016 # the format is apt's, not the shell's
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# shellcheck disable=SC1091
debian_codename() (. /etc/os-release && echo "$VERSION_CODENAME")

# private_apt SUITE ARCH APT_GET_ARGS...: runs apt-get in, and sets, $apt_dir.
private_apt() {
	local suite=$1 arch=$2 mirror options
	shift 2
	need debian-archive-keyring
	mirror=$(debian_mirror)
	[[ $mirror ]] || die "apt knows no Debian mirror; run apt-get update"

	apt_dir=$build/apt/$suite-$arch
	mkdir -p "$apt_dir"/{lists,cache/archives}/partial
	: >"$apt_dir/status"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
		>"$apt_dir/sources.list"
	options=(-qq -o "Dir::Etc::sourcelist=$apt_dir/sources.list" -o Dir::Etc::sourceparts=-
		-o "Dir::State=$apt_dir" -o "Dir::State::status=$apt_dir/status"
		-o "Dir::Cache=$apt_dir/cache" -o "APT::Architecture=$arch"
		-o "APT::Architectures=$arch" -o "APT::Sandbox::User=$(id -un)"
		-o Debug::NoLocking=1)
	(cd "$apt_dir" && apt-get "${options[@]}" update && apt-get "${options[@]}" "$@") >&2
}
