#!/usr/bin/env bats
# perfmnt built against libfuse 3.10, the oldest that it supports, from Debian 11's packages.
load ../e2e/common

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

# Unpacks it into ./old, from the mirror that this host uses.
fetch_libfuse() {
	local mirror package options=(-qq -o Dir::State="$PWD/apt" -o Dir::Cache="$PWD/apt"
		-o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=/nonexistent)
	need apt-get
	# shellcheck disable=SC2016 # apt's own variable
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[ -n "$mirror" ] || skip "apt has no Debian mirror"
	mkdir -p apt/lists/partial
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bullseye main" \
		>sources.list
	apt-get "${options[@]}" update || skip "the mirror does not have Debian 11"
	apt-get "${options[@]}" download libfuse3-{3,dev}/bullseye ||
		skip "the mirror does not have Debian 11's libfuse"
	for package in *.deb; do dpkg-deb -x "$package" old; done
}

@test "it builds without a warning, and passes the tests of ctl and of runs in a mount" {
	fetch_libfuse
	local library
	library=$(find "$WORK/old" -name 'libfuse3.so.3.10.*')
	mkdir pkgconfig
	printf '%s\n' 'Name: fuse3' 'Description: FUSE' "Version: ${library##*.so.}" \
		"Cflags: -I$WORK/old/usr/include/fuse3" "Libs: $library -Wl,-rpath,${library%/*}" \
		>pkgconfig/fuse3.pc
	PKG_CONFIG_PATH=$WORK/pkgconfig meson setup build "$ROOT" -Dwerror=true -Dbuildtype=plain \
		-Dtests=false -Dman=disabled -Dbpf=disabled
	ninja -C build
	ldd build/perfmnt | grep -F "$WORK/old"
	ln -s "$WORKLOADS" build/tests
	PERFMNT_BUILD=$WORK/build bats --tap "$ROOT"/tests/e2e/{ctl,mount-runs}.bats 3>&-
}
