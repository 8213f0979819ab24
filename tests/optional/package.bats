#!/usr/bin/env bats
# The Debian package, and an install from a clone, each used after its checkout has been deleted.
# Both are built from the latest commit, and installed only in a throw-away view of this system.
load ../e2e/common
load ../e2e/mount
load ../e2e/install

setup() {
	need git
	enter_work_dir
	start_scratch_system
	use_installed /usr/local/bin /usr/bin /usr/sbin
	git clone -q "file://$ROOT" checkout
}

teardown() {
	stop_mount && leave_work_dir
}

# bench and why, with a new store. Who runs them is up to as_mounter.
compares_and_explains() {
	local home commands=('sleep 0.01' 'sleep 0.2')
	home=$(as_mounter mktemp -d "$WORK/job.XXXXXX")
	local user=(as_mounter env -C "$home" -u SUDO_UID PERFMNT_STORE="$home/store")

	run -0 "${user[@]}" perfmnt bench --runs 5 "${commands[@]}"
	grep '^sleep 0.2 is .* slower than sleep 0.01 ' <<<"$output"
	run -0 "${user[@]}" perfmnt show last state
	[ "$output" = "done" ]

	if [ -n "$MOUNTER" ] && (($(</proc/sys/kernel/perf_event_paranoid) > 2)); then
		echo "# why was not tried without root: perf_event_paranoid is above 2" >&3
		return
	fi
	run -0 "${user[@]}" perfmnt why --runs 5 --set why.iterations=5 "${commands[@]}"
	grep -E '^ +\+(1[5-9]|2[0-4])[0-9] ms +sleep ' <<<"$output"
}

# works_for_everyone PREFIX
# shellcheck disable=SC2034 # as_mounter reads MOUNTER
works_for_everyone() {
	local job="javac -d {files} $1/share/doc/perfmnt/etc/examples/Primes.java"

	[ ! -e checkout ]
	[ "$(in_namespace sh -c 'command -v perfmnt')" = "$1/bin/perfmnt" ]
	for MOUNTER in '' "$(id -u nobody)"; do
		main_job "$job"
		[ -s "$RUN/iterations/1/files/Primes.class" ]
		holds "$(field "$RUN/jit" cpu_seconds) > 0"
		compares_and_explains
	done

	MOUNTER='' MNT=$WORK/mnt STORE=$WORK/store
	mkdir "$MNT"
	echo "$STORE $MNT fuse.perfmnt allow_other 0 0" >fstab
	in_namespace mount -T fstab -a
	mount_run 'command = true' 'iterations = 1'
	in_namespace umount "$MNT"

	remove_fuse_device
	for MOUNTER in '' "$(id -u nobody)"; do
		job_without_fuse
	done
	unset MOUNTER
}

@test "the Debian package installs, works, keeps its configuration, and goes without a trace" {
	need dpkg javac
	in_namespace checkout/scripts/package "$WORK"
	rm -rf checkout
	if command -v lintian; then
		# The maintainers have no address.
		lintian --allow-root --fail-on error,warning --suppress-tags bogus-mail-host perfmnt_*.deb
	fi

	in_namespace dpkg -i perfmnt_*.deb
	[ -z "$(in_namespace find /etc/systemd -name perfmnt.service)" ]
	run -1 in_namespace grep -E 'invoke.*(start|enable)' /var/lib/dpkg/info/perfmnt.postinst
	in_namespace systemd-analyze verify perfmnt.service

	in_namespace sh -c 'echo "# changed" >>/etc/perfmnt.conf'
	in_namespace dpkg -i perfmnt_*.deb
	in_namespace grep -x '# changed' /etc/perfmnt.conf

	works_for_everyone /usr
	in_namespace dpkg --purge perfmnt
	[ -z "$(in_namespace find "$WORK/layers" -name '*perfmnt*' ! -type c ! -path '*/cache/man/*')" ]
}

@test "an install from a clone works" {
	need meson javac
	# shellcheck disable=SC2016 # for the inner shell
	in_namespace env -C checkout sh -ec '
		meson setup build -Dtests=false
		meson install -C build
		ninja -C build uninstall
		test "$(find /usr/local -name "*perfmnt*" ! -type d)" = /usr/local/etc/perfmnt.conf
		meson install -C build'
	rm -rf checkout
	works_for_everyone /usr/local
}
