#!/usr/bin/env bats
# Limits as a JVM sees them, and under the shipped unit. Java, wrk and systemd are the host's.
# guest: --kernel 6.1 --cpus 2 --memory 2048 --host-usr --timeout 1800
load ../../e2e/common
load ../../e2e/mount
load ../cgroups
load ../resources

setup() { enter_work_dir; }
teardown() {
	[ ! -d "$CGROUPS/manager" ] || echo 1 >"$CGROUPS/manager/cgroup.kill"
	leave_work_dir
}

@test "the Tomcat example runs in 256 MiB and half a CPU, and its JVM sees both" {
	need java javac wrk
	[ -e /usr/share/java/tomcat10-embed-core.jar ] || skip "embedded Tomcat is not installed"
	# Cut down to one round of one short pulse, with the patience that emulation needs.
	sed -e 's/^iterations = .*/iterations = 1\ncollect = memory/' -e '/^repeat/d; /^\[load warm/,/^$/d' \
		-e 's/-d4s/-d20s --timeout 20s/; s/^fail = .*/start-timeout = 20m/' \
		"$ROOT/etc/examples/tomcat-limited.ini" >spec.ini
	perfmnt run spec.ini -o r

	cat r/iterations/1/{stdout,info}
	has r/iterations/1/stdout 'CPUs: 2 total, 1 available'
	has r/iterations/1/stdout 'Memory: 256M'
	holds "$(field r/iterations/1/info memory_peak_bytes) <= 256 * 2^20"
	holds "$(field r/iterations/1/info cpu_seconds) < 0.51 * $(field r/iterations/1/info wall_seconds)"
	has r/tables/pulses.tsv $'\tthrottled_seconds\t[0-9]'
	no_cgroup_is_left
}

@test "a user of the service has limits, also after the service has crashed" {
	need systemctl
	MNT=$WORK/mnt STORE=$WORK/store
	export XDG_RUNTIME_DIR=/run/user SYSTEMD_UNIT_PATH=$WORK/units
	mkdir -p units /run/user /run/systemd/system "$CGROUPS/manager"
	echo '+cpu +memory' >"$CGROUPS/cgroup.subtree_control"
	printf '%s\n' '[access]' "writers = $OTHER_UID" >perfmnt.conf
	printf '[Unit]\n' | tee units/{default,basic}.target >/dev/null
	sed -e "s|@bindir@|$BUILD|" -e '/^RequiresMountsFor/d' \
		-e "s| /perfmnt | $MNT --store $STORE --config $WORK/perfmnt.conf |" \
		"$ROOT/etc/perfmnt.service.in" >units/perfmnt.service
	inside "$CGROUPS/manager" /usr/lib/systemd/systemd --user >log 2>&1 3>&- &
	eventually systemctl --user start perfmnt

	submit_limited() {
		printf '%s\n' "name = $1" 'collect = none' 'iterations = 1' 'memory-limit = 32MiB' 'cpu-limit = 0.5' \
			"command = $2" | as_user "$OTHER_UID" tee "$MNT/ctl"
	}
	submit_limited crashed 'touch started; sleep 600'
	eventually test -e started
	kill -KILL "$(daemon_pid)"
	eventually state_is crashed interrupted

	# shellcheck disable=SC2016 # for the command's shell
	submit_limited r 'cat /proc/self/cgroup /sys/fs/cgroup$(cut -c4- /proc/self/cgroup)/memory.max'
	[ "$(await r)" = "done" ]
	has "$MNT/runs/r/iterations/1/stdout" '/perfmnt.service/perfmnt-run'
	has "$MNT/runs/r/iterations/1/stdout" '^33554432$'
	no_cgroup_is_left
	systemctl --user stop perfmnt
}
