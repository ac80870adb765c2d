# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # $build comes from common.sh
# Fetches Debian packages of another suite or architecture, with signatures
# checked and without touching the system's apt set-up.

# Prints the mirror from which apt gets the archive Debian, or Debian-Security.
debian_mirror() {
	# shellcheck disable=SC2016 # the format is apt's, not the shell's
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" | sed -n 1p
}

debian_codename() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

# Prints the lines of a sources.list for suite $1, with its release and security updates.
debian_sources() {
	local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' mirror
	local release=${1%-backports}
	mirror=$(debian_mirror Debian)
	[[ $mirror ]] || die "apt knows no Debian mirror; run apt-get update"
	echo "deb $key $mirror $release main"
	[[ $1 == "$release" ]] || echo "deb $key $mirror $1 main"
	mirror=$(debian_mirror Debian-Security)
	[[ ! $mirror ]] || echo "deb $key $mirror $release-security main"
}

# Runs apt-get on the lists that private_apt last fetched.
apt_in_dir() {
	apt-get -qq -o "Dir::Etc::sourcelist=$apt_dir/sources.list" -o Dir::Etc::sourceparts=- \
		-o "Dir::State=$apt_dir" -o "Dir::State::status=$apt_dir/status" \
		-o "Dir::Cache=$apt_dir/cache" -o "APT::Architecture=${apt_dir##*-}" \
		-o "APT::Architectures=${apt_dir##*-}" -o "APT::Sandbox::User=$(id -un)" \
		-o Dir::Cache::pkgcache=pkgcache.bin -o Debug::NoLocking=1 "$@"
}

# private_apt SUITE ARCH [APT_GET_ARGS...]: updates, runs apt-get in, and sets, $apt_dir.
private_apt() {
	need debian-archive-keyring
	apt_dir=$build/apt/$1-$2
	mkdir -p "$apt_dir"/{lists,cache/archives}/partial
	(
		cd "$apt_dir" && flock 7 && : >status && debian_sources "$1" >sources.new &&
			mv sources.new sources.list &&
			apt_in_dir update && { (($# == 2)) || apt_in_dir "${@:3}"; }
	) >&2 7>"$apt_dir/.lock"
}

# Makes folder $1, with /bin and the like as links into its usr/.
new_merged_root() {
	mkdir -p "$1"/usr/{bin,sbin,lib}
	ln -s usr/bin usr/sbin usr/lib "$1"
}

# unpack_packages FOLDER PACKAGE...: from the lists that private_apt last fetched.
# FOLDER/.shlibs gets their libraries, and FOLDER/.sources what they were built from.
unpack_packages() (
	mkdir "$1/.debs" && cd "$1/.debs" && apt_in_dir download "${@:2}" >&2 || exit
	for deb in *.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C .. --keep-directory-symlink --no-same-owner || exit
		dpkg-deb --info "$deb" shlibs >>../.shlibs 2>/dev/null || true
		# shellcheck disable=SC2016 # the format is dpkg's, not the shell's
		dpkg-deb --show --showformat '${Package} ${source:Package} (= ${source:Version})\n' "$deb" >>../.sources
	done
	rm -r "$PWD"
)

# unpack_with_dependencies FOLDER PACKAGE...
unpack_with_dependencies() {
	local listed all
	listed=$(apt_in_dir install --simulate --no-install-recommends "${@:2}") || return
	mapfile -t all < <(awk '$1 == "Inst" { print $2 }' <<<"$listed")
	unpack_packages "$1" "${all[@]}"
}
