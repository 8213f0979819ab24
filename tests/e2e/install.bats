#!/usr/bin/env bats
# What `meson install` installs, and that each part works from there.
load common
load mount
load install
load help

install_into() {
	meson install -C "$BUILD" --no-rebuild --quiet --destdir "$1"
}

# installed GLOB: the one path of that name in the tree.
installed() {
	find "$TREE" -path "*/$1" | grep .
}

setup_file() {
	unset TREE
	# Meson logs what it installs, for `ninja uninstall`. Only setup() can skip.
	[ -w "$BUILD/meson-logs" ] || return 0
	LOG=$BUILD/meson-logs/install-log.txt
	[ ! -e "$LOG" ] || cp -p "$LOG" "$BATS_FILE_TMPDIR/log"

	TREE=$(mktemp -d "${TMPDIR:-/tmp}/perfmnt-test.XXXXXX")
	chmod 755 "$TREE"
	(umask 022 && install_into "$TREE")
	PROGRAM=$(installed bin/perfmnt)
	export LOG TREE PROGRAM PREFIX=${PROGRAM%/bin/perfmnt}
}

teardown_file() {
	[ -n "${TREE:-}" ] || return 0
	rm -rf "$TREE" "$LOG"
	[ ! -e "$BATS_FILE_TMPDIR/log" ] || cp -p "$BATS_FILE_TMPDIR/log" "$LOG"
}

setup() {
	[ -n "${TREE:-}" ] || skip "cannot write to the build directory"
	enter_work_dir
	use_installed "$PREFIX/bin"
}

teardown() {
	if [ -n "${DAEMON:-}" ]; then kill "$DAEMON" || true; fi
	stop_mount && leave_work_dir
}

@test "everything is installed under the prefix, and nothing of the build" {
	[ -z "$(find "$TREE" ! -type d ! -path "$PREFIX/*")" ]
	[ -z "$(find "$TREE" -name meson.build -o -name '*.in' -o -xtype l)" ]
	cmp "$ROOT/README.md" "$PREFIX/share/doc/perfmnt/README.md"
	diff -r -x meson.build "$ROOT/docs" "$PREFIX/share/doc/perfmnt/docs"
	diff -r "$ROOT/etc/examples" "$PREFIX/share/doc/perfmnt/etc/examples"
}

@test "a tree that was moved does the main job" {
	need_fuse
	cp -a "$PREFIX" "$WORK/some where"
	use_installed "$WORK/some where/bin"
	main_job 'sleep 0.02'
	holds "$(field "$RUN/results/default/wall_seconds" min) >= 0.02"

	rm -r "$WORK/some where/libexec"
	run -1 run_spec out 'command = true'
	[[ $output == *"not fully installed"*"some where/libexec/perfmnt/perfmnt-launcher"* ]]
}

@test "a plain user does the main job, and without /dev/fuse is led to perfmnt run" {
	need fusermount3
	start_namespace
	# fusermount3 takes only a user who has a name.
	MOUNTER=$(id -u nobody)
	main_job 'id -u'
	[ "$(cat "$RUN/iterations/1/stdout")" = "$MOUNTER" ]
	remove_fuse_device
	job_without_fuse
}

@test "installing again keeps a changed perfmnt.conf" {
	cp -a "$TREE" tree
	config=$(find "$WORK/tree" -name perfmnt.conf ! -path '*/doc/*')
	cmp "$config" "$ROOT/etc/perfmnt.conf"
	echo '# changed' >"$config"
	install_into "$WORK/tree"
	[ "$(cat "$config")" = '# changed' ]
}

@test "the program needs none of the variables that only Debian's inih has" {
	need nm
	[ "$(nm -D "$PROGRAM" | grep -o '\bini_.*')" = ini_parse_stream ]
}

@test "the Debian package has the program's version" {
	[[ $(head -n 1 "$ROOT/debian/changelog") == "perfmnt ($(perfmnt --version | cut -d' ' -f2))"* ]]
}

# mount(8) has to find the helper, or for want of that the program, in the system's own places.
install_in_scratch_system() {
	start_scratch_system
	in_namespace ln -sf "$1" "$2"
	MNT=$WORK/mnt STORE=$WORK/store
	mkdir "$MNT"
	printf '[access]\nwriters = %s\n' "$OTHER_UID" >my.conf
}

other_user_can_run() {
	MOUNTER=$OTHER_UID mount_run 'command = id -u' 'iterations = 1'
	[ "$(in_namespace cat "$RUN/iterations/1/stdout")" = "$OTHER_UID" ]
}

@test "mount -t fuse.perfmnt mounts through the helper, and umount ends the daemon" {
	install_in_scratch_system "$(installed sbin/mount.fuse.perfmnt)" /sbin/
	run ! in_namespace mount -t fuse.perfmnt "$STORE" "$MNT" -o alow_other
	[[ $output == *'unknown mount option "alow_other"'* ]]

	in_namespace mount -t fuse.perfmnt "$STORE" "$MNT" -o "allow_other,config=$WORK/my.conf"
	other_user_can_run
	pid=$(daemon_pid)
	in_namespace umount "$MNT"
	eventually test ! -e "/proc/$pid/exe"
}

@test "an fstab line can be checked, mounts once, and needs no helper beside fuse3's" {
	[ -x /sbin/mount.fuse ] || skip "mount.fuse is not installed"
	install_in_scratch_system "$(installed sbin/mount.fuse.perfmnt)" /sbin/
	echo "$STORE $MNT fuse.perfmnt allow_other,config=$WORK/my.conf,nofail,x-systemd.after=a 0 0" >fstab
	in_namespace timeout 30 mount -T fstab --fake -av
	run ! is_mounted
	in_namespace mount -T fstab -av
	in_namespace mount -T fstab -a
	[ "$(in_namespace grep -cF " $MNT " /proc/self/mountinfo)" = 1 ]
	other_user_can_run
	in_namespace perfmnt unmount "$MNT"

	in_namespace rm /sbin/mount.fuse.perfmnt
	in_namespace ln -sf "$PROGRAM" /usr/local/bin/
	in_namespace env PATH=/usr/local/bin:/usr/bin mount -T fstab "$MNT"
	other_user_can_run
}

@test "systemd finds no fault with the unit" {
	need systemd-analyze
	sed "s|^ExecStart=\"|&$TREE|" "$PREFIX/lib/systemd/system/perfmnt.service" >perfmnt.service
	run -0 systemd-analyze verify --man=no "$PWD/perfmnt.service"
	[[ $output != *perfmnt* ]]
}

@test "the unit's command says when it is ready, and on SIGTERM interrupts its runs" {
	need_root
	need_fuse
	need_python socket
	MNT=$WORK/mnt STORE=$WORK/store
	line=$(sed -n "s|^ExecStart=\"|\"$TREE|p" "$(installed perfmnt.service)")
	timeout 60 "$PYTHON" -c 'import socket
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind("notify")
print(listener.recv(100).decode())' >notified 3>&- &
	listener=$!
	eventually test -S notify

	NOTIFY_SOCKET=$WORK/notify sh -c "exec ${line/ \/perfmnt / $MNT } --store $STORE" 3>&- &
	DAEMON=$!
	wait "$listener"
	[ "$(cat notified)" = READY=1 ]
	as_user "$OTHER_UID" cat "$MNT/index"

	name=$(submit 'command = touch started && sleep 100')
	eventually test -e started
	kill "$DAEMON"
	wait "$DAEMON"
	DAEMON=
	[ "$(cat "$STORE/$name/state")" = interrupted ]
}

@test "the man pages hold the reference, and fit 80 columns" {
	need lowdown man
	export MANPATH=$PREFIX/share/man MANWIDTH=80 LC_ALL=C.UTF-8
	man --warnings 1 perfmnt >page.1 2>warnings
	man --warnings 5 perfmnt-spec >page.5 2>>warnings
	man --warnings 7 perfmnt >page.7 2>>warnings
	! grep -q 'system has been minimized' page.1 || skip "man is only a placeholder here"

	diff /dev/null warnings
	run -1 grep -E '```|\]\(|<!--|\|---|&nbsp' page.1 page.5 page.7
	# Only an example may be wider, as it cannot be broken.
	diff /dev/null <(sed -nE '/^.{81}/s/^ +//p' page.? |
		grep -vxFf <(sed 's/^[[:space:]]*//' "$ROOT"/docs/*.md))
	grep -A2 -x SYNOPSIS page.1 | grep -qF 'perfmnt bench [OPTIONS] COMMAND...'
	grep -A9 -x EXAMPLES page.1 | grep -q 'perfmnt .*gzip'
	grep -A1 -xE ' +--keys' page.1 | grep -q 'every key'
	grep -qxE ' +stop-timeout \(default: 10s\)' page.5
	grep -q 'samples\.tsv' page.7
}

# completions SHELL LINE...: types each line and a tab on a terminal, and prints what it became.
completions() {
	local start
	case $1 in
	bash)
		start="source '$(installed completions/perfmnt)'"
		set -- 'bash --norc' "${@:2}"
		;;
	zsh)
		start="bindkey -e; fpath+=('$PREFIX/share/zsh/site-functions'); autoload compinit; compinit -uD"
		set -- 'zsh -f' "${@:2}"
		;;
	esac
	{
		echo "$start"
		printf '%s\t\001echo >>completed \n' "${@:2}"
		echo exit
	} | HOME=$WORK TERM=xterm INPUTRC=/dev/null timeout 100 script -qc "$1" /dev/null >terminal
	cat completed
}

# TYPED|COMPLETED for every command and option that --help lists. One that starts as another does
# cannot be completed from its start.
cases_from_help() {
	local command option
	for command in $(listed_commands); do
		echo "perfmnt ${command%?}|perfmnt $command"
		listed_options "$command" >options
		[ "$command" != bench ] || perfmnt check --keys | awk '$1 == "run" { print "--" $2 }' >>options
		for option in $(listed_options "$command"); do
			(($(sort -u options | grep -c -e "^${option%?}") > 1)) ||
				echo "perfmnt $command ${option%?}|perfmnt $command $option"
		done
	done
}

completes_in() {
	need "$1" script
	mkdir data
	touch data.ini bench.ini
	perfmnt -r1 --name nightly true >/dev/null
	cases_from_help >cases
	cat >>cases <<-'EOF'
		perfmnt --ver|perfmnt --version
		perfmnt wor|perfmnt wor
		perfmnt help rer|perfmnt help rerun
		perfmnt --warm|perfmnt --warmup
		perfmnt -N --stop-tim|perfmnt -N --stop-timeout
		perfmnt bench --style noc|perfmnt bench --style nocolor
		perfmnt bench --input ben|perfmnt bench --input bench.ini
		perfmnt bench sha512s|perfmnt bench sha512sum
		perfmnt run bench.ini --set keep-it|perfmnt run bench.ini --set keep-iterations
		perfmnt check --set profile.freq|perfmnt check --set profile.frequency
		perfmnt show nig|perfmnt show nightly
		perfmnt export las|perfmnt export last
		perfmnt export --format gi|perfmnt export --format github-benchmark
		perfmnt run ben|perfmnt run bench.ini
		perfmnt run bench.ini -o da|perfmnt run bench.ini -o data
		perfmnt mount da|perfmnt mount data
		perfmnt mount --store=da|perfmnt mount --store=data
		perfmnt mount --config ben|perfmnt mount --config bench.ini
		perfmnt mount --shared da|perfmnt mount --shared data
		perfmnt compare data da|perfmnt compare data data
		perfmnt compare data --metric da|perfmnt compare data --metric da
		perfmnt flame --diff bench.ini ben|perfmnt flame --diff bench.ini bench.ini
	EOF
	mapfile -t typed < <(cut -d'|' -f1 cases)
	diff <(cut -d'|' -f2 cases) <(completions "$1" "${typed[@]}" | sed 's|[/=]$||')
}

@test "bash completes every command and option, and what each takes" {
	completes_in bash
}

@test "zsh completes every command and option, and what each takes" {
	completes_in zsh
}
