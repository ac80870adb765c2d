# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the variables are the interface
# The kernels that scripts/build-kernel builds and scripts/vm boots.

stock_targets="debian-6.1 debian-6.12 debian-6.12-cloud debian-6.12-rt debian-6.12-arm64 debian-7"
targets="uml x86_64 x86_64-debug x86_64-rt x86_64-kcsan x86_64-clang i386 arm64 uml-7.3
uml-bare x86_64-7.3 x86_64-latencytop x86_64-orc x86_64-plain defconfig defconfig-plain
x86_64-debug-module $stock_targets"

kernel_packages=(make gcc libc6-dev flex bison bc perl libelf-dev libssl-dev openssl ccache patch gzip)

# Describes target $1 in these variables:
#   source     the tree: a version, with -plain for one without the project
#   base       the make target that the configuration starts from
#   fragments  the files of scripts/configs/ that are laid over it
#   kmake_args arguments for every make in the tree
#   goals      what to build, and image: the file to boot
#   machine    uml or QEMU's name of the architecture; empty if it is not booted
#   sysroot    the Debian architecture of the guest's programs, if not the host's
#   packages   what building it takes beyond the usual
#   stock      the name of Debian's binary kernel, if that is booted instead. It comes
#              from the $metapackages of $suite, and $compiler builds its modules
#   form       builtin, or module for a kernel that loads latency_stats.ko; one
#              that is built here then needs CONFIG_OVERLAY_FS
select_target() {
	target=$1 source=6.12 base=tinyconfig machine=x86_64 sysroot='' packages=()
	kmake_args=(ARCH=x86_64 "CC=ccache gcc") goals=(bzImage) image=arch/x86/boot/bzImage
	fragments=(base latency qemu x86 x86_64) stock='' form=builtin

	case $target in
	uml | uml-7.3 | uml-bare)
		machine=uml goals=(linux) image=linux
		kmake_args=(ARCH=um "CC=ccache gcc") fragments=(base latency uml)
		[[ $target != uml-7.3 ]] || source=7.3 fragments+=(uml-7.3 7.3 tests)
		[[ $target != uml-bare ]] || fragments+=(bare)
		;;
	x86_64) fragments+=(server peers btf tests) packages=(dwarves python3) ;;
	x86_64-7.3) source=7.3 fragments+=(server peers 7.3 tests critical check) ;;
	x86_64-latencytop) fragments+=(peers btf latencytop) packages=(dwarves python3) ;;
	x86_64-orc) fragments+=(peers btf latencytop orc) packages=(dwarves python3) ;;
	x86_64-plain) source=6.12-plain fragments=(base qemu x86 x86_64 server peers) ;;
	x86_64-debug) fragments+=(tests critical debug latencytop) ;;
	x86_64-debug-module)
		source=6.12-plain form=module fragments=(base qemu x86 x86_64 module-host)
		;;
	x86_64-rt) fragments+=(tests critical rt orc) ;;
	x86_64-kcsan) fragments+=(tests kcsan) ;;
	x86_64-clang)
		fragments+=(tests critical) packages=(clang)
		kmake_args=(ARCH=x86_64 "CC=ccache clang")
		;;
	i386)
		machine=i386 sysroot=i386 kmake_args=(ARCH=i386 "CC=ccache gcc")
		fragments=(base latency qemu x86 i386 tests)
		;;
	arm64)
		machine=aarch64 sysroot=arm64 goals=(Image) image=arch/arm64/boot/Image
		kmake_args=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- "CC=ccache aarch64-linux-gnu-gcc")
		fragments=(base latency qemu arm64 tests) packages=(gcc-aarch64-linux-gnu)
		;;
	defconfig | defconfig-plain)
		base=x86_64_defconfig machine='' goals=(vmlinux) image=vmlinux fragments=(latency)
		[[ $target == defconfig ]] || source=6.12-plain fragments=()
		;;
	debian-6.1 | debian-6.12 | debian-6.12-cloud | debian-6.12-rt | debian-6.12-arm64 | debian-7)
		select_stock "${target#debian-}"
		;;
	*) die "no target '$target'; there are: ${targets//$'\n'/ }" ;;
	esac
}

select_stock() {
	local flavour=$1-amd64
	stock=$1 form=module suite=bookworm compiler=gcc-12 packages=(gcc-12)
	case $stock in
	6.1) flavour=amd64 ;;
	6.12-arm64)
		machine=aarch64 sysroot=arm64 flavour=$stock compiler=aarch64-linux-gnu-gcc-12
		packages=(gcc-12-aarch64-linux-gnu)
		;;
	7) suite=trixie-backports flavour=amd64/$suite compiler=gcc-14 packages=(patchelf) ;;
	esac
	metapackages=(linux-{image,headers}-"$flavour") packages+=(kmod xz-utils)
	kmake_args=("CC=ccache $compiler" CONFIG_DEBUG_INFO_BTF_MODULES=)
}

# Runs make in object folder $1, which lies directly inside its source tree.
# That keeps all paths relative, so that checkouts share ccache's results.
kmake() {
	local where=(-C "${1%/*}" O="$1") path=$PATH
	# A kernel of another release of Debian brings its compiler along.
	[[ ! $stock ]] || where=(-C "$1") path=$1/root/compiler:$PATH
	shift
	env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u KDIR CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1 PATH="$path" \
		KBUILD_BUILD_USER=codetag KBUILD_BUILD_HOST=vm \
		make --no-print-directory "${where[@]}" "${kmake_args[@]}" "$@"
}
