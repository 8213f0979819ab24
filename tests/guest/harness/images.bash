# shellcheck shell=bash
# Makes what a guest boots from, out of Debian 12's packages. Nothing here needs root, and nothing
# is installed on the host. An architecture has Debian's name here: amd64 or arm64.
#
#   $CACHE/ARCH/apt/             package lists and downloads
#   $CACHE/ARCH/root-HASH/       the guest's root, and the sysroot of a cross build
#   $CACHE/ARCH/linux-V-HASH/    a kernel, and the modules that it needs
#
# HASH stands for the list that the folder was made from, so a changed list makes a new folder.

ROOT_PACKAGES=(
	apparmor bash bats bsdextrautils busybox-static coreutils dash diffutils findutils fuse3 grep
	gzip jq libc-bin linux-perf mawk mount procps sed strace tar util-linux
	libbpf-dev libc6-dev libdw-dev libelf-dev libfuse3-dev libglib2.0-dev libiberty-dev
	libinih-dev libjansson-dev libpfm4-dev
)

# In the order of loading. Those that a kernel has built in are not in its package.
MODULES=(
	virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache
	9pnet 9pnet_virtio 9p overlay fuse
)

hash_of() { cksum <<<"$*" | cut -d ' ' -f 1; }
root_dir() { echo "$CACHE/$1/root-$(hash_of "${ROOT_PACKAGES[@]}")"; }
kernel_dir() { echo "$CACHE/$1/linux-$2-$(hash_of "${MODULES[@]}")"; }

gnu_cpu() {
	case $1 in
	amd64) echo x86_64 ;;
	arm64) echo aarch64 ;;
	esac
}

# use_private_apt ARCH: later apt commands see the host's sources, and nothing as installed.
use_private_apt() {
	local dir=$CACHE/$1/apt
	mkdir -p "$dir"/{lists,archives}/partial
	: >"$dir/status"
	cat >"$dir/config" <<-END
		APT::Architecture "$1";
		APT::Architectures { "$1"; };
		APT::Sandbox::User "$(id -un)";
		Acquire::Retries "3";
		Dir::Cache "$dir";
		Dir::State "$dir";
		Dir::State::status "$dir/status";
		Dir::Etc::Parts "$dir/parts";
	END
	# The host's settings may name a proxy, but its hooks are meant for the host's own packages.
	mkdir -p "$dir/parts"
	env -u APT_CONFIG apt-config dump Acquire::http Acquire::https >"$dir/parts/host"
	export APT_CONFIG=$dir/config
	# A source that is not Debian's may fail here; a package that is then missing fails later.
	[[ $(find "$dir/updated" -mmin -60 2>/dev/null) ]] || apt-get update -qq || true
	touch "$dir/updated"
}

# make_root DIR ARCH
make_root() {
	local archives=$CACHE/$2/apt/archives package link
	use_private_apt "$2"
	rm -f "$archives"/*.deb
	apt-get install -qq -y --download-only --no-install-recommends "${ROOT_PACKAGES[@]}" >/dev/null

	mkdir -p "$1"/usr/{bin,sbin,lib,lib64}
	ln -s usr/{bin,sbin,lib,lib64} "$1"
	for package in "$archives"/*.deb; do
		dpkg-deb --fsys-tarfile "$package" |
			tar -x -C "$1" --keep-directory-symlink --exclude=./usr/share/{doc,locale,man}
	done
	rm "$archives"/*.deb
	ln -s mawk "$1/usr/bin/awk"
	# An absolute link would lead the cross linker to the host's library.
	find "$1" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$1$(readlink "$link")" "$link"
	done
}

# make_kernel DIR ARCH VERSION
make_kernel() {
	local meta=linux-image-$3-$2 package module
	[ "$3" != 6.1 ] || meta=linux-image-$2
	use_private_apt "$2"
	package=$(apt-cache depends "$meta" | awk '/Depends: linux-image-/ { print $2; exit }')
	[[ $package == "linux-image-$3."* ]] ||
		die "apt offers no Linux $3 for $2; guests need Debian 12's sources, with its security suite"

	cd "$1" || return
	apt-get download -qq "$package"
	printf '*/%s.ko*\n' "${MODULES[@]}" >wanted
	# tar fails over the modules that are built in. A missing kernel fails in the next line.
	dpkg-deb --fsys-tarfile ./*.deb |
		tar -x --wildcards --transform 's,.*/,,' './boot/vmlinuz-*' -T wanted 2>/dev/null || true
	mv vmlinuz-* vmlinuz

	mkdir modules
	find . -name '*.ko.xz' -exec xz -d {} +
	for module in "${MODULES[@]}"; do
		[ ! -f "$module.ko" ] || { mv "$module.ko" modules && echo "$module" >>modules/order; }
	done
	rm ./*.deb wanted
}

# cached DIR MAKER ARCH [ARGUMENT]: makes DIR unless it is there. Checkouts may share a cache.
cached() (
	[ ! -d "$1" ] || exit 0
	mkdir -p "$CACHE/$3"
	exec 9>"$CACHE/$3/lock"
	flock 9
	[ ! -d "$1" ] || exit 0
	echo "Downloading ${1#"$CACHE/"}" >&2
	umask 022
	rm -rf "$1.new"
	mkdir "$1.new"
	"$2" "$1.new" "${@:3}"
	mv "$1.new" "$1"
)

# prepare_images ARCH VERSION
prepare_images() {
	cached "$(root_dir "$1")" make_root "$1"
	cached "$(kernel_dir "$1" "$2")" make_kernel "$1" "$2"
}

is_native() { [ "$(gnu_cpu "$1")" = "$(uname -m)" ]; }
build_dir() { if is_native "$1"; then echo "$PWD/build"; else echo "$PWD/build-$1"; fi; }

cross_file() {
	local cpu root
	cpu=$(gnu_cpu "$1") root=$(root_dir "$1")
	# The compiler would otherwise prefer its own C library to the one that the guest has.
	cat <<-END
		[binaries]
		c = ['$cpu-linux-gnu-gcc', '--sysroot=$root', '-B$root/usr/lib/$cpu-linux-gnu']
		ar = '$cpu-linux-gnu-ar'
		strip = '$cpu-linux-gnu-strip'
		pkgconfig = 'pkg-config'

		[properties]
		sys_root = '$root'
		pkg_config_libdir = ['$root/usr/lib/$cpu-linux-gnu/pkgconfig', '$root/usr/share/pkgconfig']

		[host_machine]
		system = 'linux'
		cpu_family = '$cpu'
		cpu = '$cpu'
		endian = 'little'
	END
}

# prepare_build ARCH
prepare_build() {
	local dir
	dir=$(build_dir "$1")
	if is_native "$1"; then
		scripts/build
		return
	fi
	# Meson reads a cross file only once, so another sysroot takes a new build.
	if ! cross_file "$1" | cmp -s - "$dir/cross.ini"; then
		rm -rf "$dir"
		mkdir "$dir"
		cross_file "$1" >"$dir/cross.ini"
	fi
	scripts/build --cross "$dir" "$dir/cross.ini"
}
