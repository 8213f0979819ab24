#!/usr/bin/env bats
# A user's mount that is refused.
# guest: --arch arm64 --kernel 6.12 --cpus 1
load ../e2e/common

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

mount_on() {
	as_user "$OTHER_UID" perfmnt mount "$1" --store "$WORK/store" --config /dev/null
}

@test "without fusermount3, the error names its package" {
	mv /usr/bin/fusermount3 .
	run mount_on "$WORK/mnt"
	mv fusermount3 /usr/bin
	[[ $status == 1 && $output == *"install the package fuse3"* ]]
}

@test "where AppArmor forbids it, the error says so, and names a place that works" {
	# It restricts the mount point as Ubuntu's does, and nothing else.
	cat >/etc/apparmor.d/fusermount3 <<-'END'
		profile fusermount3 /usr/bin/fusermount3 flags=(attach_disconnected) {
		  capability,
		  file,
		  unix,
		  mount fstype=fuse.* -> /tmp/**/,
		  umount /tmp/**/,
		}
	END
	apparmor_parser --replace --skip-cache /etc/apparmor.d/fusermount3
	install -d -o "$OTHER_UID" /srv/data
	run -1 mount_on /srv/data
	[[ $output == *"Permission denied"*"AppArmor"*"choose a directory under"*"/tmp"* ]]
	mount_on "$WORK/mnt"
	as_user "$OTHER_UID" perfmnt unmount "$WORK/mnt"
}
