# shellcheck shell=bash
# For tests of an installed perfmnt; load it after common and mount.

# Needs root. After this, in_namespace sees a system whose /usr, /etc and /var are throw-away
# layers over this machine's. So is /run empty, as it leads to the real service manager.
start_scratch_system() {
	[[ -L /sbin && -L /lib ]] || skip "needs /sbin and /lib to be links into /usr"
	start_namespace
	mkdir "$WORK/layers"
	in_namespace mount -t tmpfs layers "$WORK/layers"
	in_namespace mount -t tmpfs run /run

	local dir layer
	for dir in usr etc var; do
		layer=$WORK/layers/$dir
		in_namespace mkdir "$layer" "$layer.work"
		in_namespace mount -t overlay overlay "/$dir" \
			-o "lowerdir=/$dir,upperdir=$layer,workdir=$layer.work" ||
			skip "cannot mount an overlay on /$dir"
	done
}

# Takes the build directory off PATH, and puts these directories first.
use_installed() {
	PATH=$(printf '%s:' "$@")${PATH//"$BUILD:"/}
	hash -r
}

# main_job COMMAND: mounts, runs it through ctl, reads the run back, archives it and unmounts.
# Who does so is up to as_mounter.
main_job() {
	local home
	home=$(as_mounter mktemp -d "$WORK/job.XXXXXX")
	# shellcheck disable=SC2034 # for stop_mount, and for the caller
	MNT=$home/mnt STORE=$home/store RUN=$home/1
	# shellcheck disable=SC2016 # for the inner shell
	as_mounter env -C "$home" -u SUDO_UID sh -exc '
		perfmnt mount mnt --store store
		printf "command = %s\niterations = 2\n" "$1" >mnt/ctl
		timeout 120 grep -qx done mnt/last/wait || { cat mnt/last/error; exit 1; }
		grep -qx "n 2" mnt/last/results/default/wall_seconds
		grep -q "^peak_bytes [1-9]" mnt/last/rss
		grep -q "^| CPU-" mnt/last/tenancy
		tar -C mnt/runs -czf 1.tgz 1
		tar -xzf 1.tgz
		diff -r 1 mnt/runs/1
		perfmnt unmount mnt' sh "$1"
}

# Needs the namespace, from which it takes /dev/fuse for good.
remove_fuse_device() {
	# shellcheck disable=SC2016 # for the inner shell
	in_namespace sh -ec 'mount -t tmpfs dev /dev && mknod -m 666 /dev/null c 1 3'
}

# The error of a mount leads to `perfmnt run`, which works.
job_without_fuse() {
	local home
	home=$(as_mounter mktemp -d "$WORK/job.XXXXXX")
	run -1 as_mounter perfmnt mount "$home/mnt" --store "$home/store"
	# shellcheck disable=SC2154 # set by run
	[[ $output == *"/dev/fuse: No such file"*'"perfmnt run SPEC"'* ]]
	printf 'command = sleep 0.01\niterations = 2\n' | as_mounter perfmnt run - -o "$home/run"
	holds "$(field "$home/run/results/default/wall_seconds" min) >= 0.01"
}
