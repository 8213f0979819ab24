# shellcheck shell=bash
# Describes a machine, and boots it in QEMU. All of it is emulated, so it needs no rights.

# Sets the machine's variables from the options, and `rest` to the words that follow them.
parse_machine() {
	arch=x86-64 kernel=6.12 cpus='' append='' memory=1024 timeout=600 user='' host_usr=''
	copies=()
	while [[ ${1:-} == -* ]]; do
		case $1 in
		--) shift && break ;;
		--user) user=1 && shift && continue ;;
		--host-usr) host_usr=1 && shift && continue ;;
		--arch | --kernel | --cpus | --append | --memory | --timeout | --copy) ;;
		*) die "there is no option $1; see scripts/guest --help" ;;
		esac
		(($# >= 2)) || die "$1 needs a value"
		case $1 in
		--append) append+=" $2" ;;
		--copy) copies+=("$2") ;;
		*) printf -v "${1#--}" %s "$2" ;;
		esac
		shift 2
	done
	rest=("$@")
}

# Also fills in what depends on the architecture.
check_machine() {
	case $arch in
	x86-64) debian_arch=amd64 cpus=${cpus:-4} ;;
	arm64) debian_arch=arm64 cpus=${cpus:-2} ;;
	*) die "there is no architecture \"$arch\"; choose x86-64 or arm64" ;;
	esac
	[[ $kernel == 6.1 || $kernel == 6.12 ]] || die "there is no kernel \"$kernel\"; choose 6.1 or 6.12"
	[[ $cpus =~ ^[1-9][0-9]*$ && $cpus -le 48 ]] || die "--cpus takes a number from 1 to 48"
	[ -z "$host_usr" ] || is_native "$debian_arch" || die "--host-usr needs the host's architecture"
	[[ $memory$timeout =~ ^[0-9]+$ ]] || die "--memory and --timeout take whole numbers"
}

# Two sockets, each a NUMA node, of cores with two threads, as far as the CPUs divide so.
x86_options() {
	local sockets=$((cpus % 4 ? 1 : 2)) threads=$((cpus % 2 ? 1 : 2)) node
	# With a thread for each CPU, the guest hangs when the kernel patches its own text.
	qemu=(qemu-system-x86_64 -M q35 -accel "tcg,thread=single" -cpu Nehalem
		-smp "$cpus,sockets=$sockets,cores=$((cpus / sockets / threads)),threads=$threads")
	for ((node = 0; node < sockets; node++)); do
		qemu+=(-object "memory-backend-ram,id=ram$node,size=$((memory / sockets))M"
			-numa "node,nodeid=$node,memdev=ram$node" -numa "cpu,node-id=$node,socket-id=$node")
	done
	arguments='console=ttyS0 tsc=reliable no_timer_check'
}

# QEMU has the `instructions` event only with -icount, under which an instruction takes 1 ns.
arm64_options() {
	qemu=(qemu-system-aarch64 -M "virt,gic-version=3" -accel tcg -cpu cortex-a57 -smp "$cpus"
		-icount shift=0)
	arguments='console=ttyAMA0'
}

# add_share TAG DIR [OPTION]
add_share() {
	qemu+=(-virtfs "local,mount_tag=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:+,$3}")
}

# write_job DIR COMMAND...: what the guest's init reads.
write_job() {
	local job=$1 as=()
	shift
	[ -z "$user" ] || as=(setpriv --reuid user --regid user --clear-groups env HOME=/home/user)
	printf '%s\n' "cd ${PWD@Q}" "exec ${as[*]} ${*@Q}" >"$job/command"
	echo "$PWD" >"$job/checkout"
	# Links in /usr lead there.
	[ -z "$host_usr" ] || copies+=(/etc/alternatives /etc/java-*)
	tar -c --ignore-failed-read -f "$job/copies.tar" -C / -T /dev/null "${copies[@]/#/.}"
	touch "$job"/{stdout,stderr,console}

	mkdir -p "$job/initramfs/bin"
	[ -z "$host_usr" ] || touch "$job/initramfs/host-usr"
	cp "$(root_dir "$debian_arch")/bin/busybox" "$job/initramfs/bin"
	cp -r tests/guest/harness/init "$(kernel_dir "$debian_arch" "$kernel")/modules" "$job/initramfs"
	(cd "$job/initramfs" && find . | cpio --quiet -o -H newc -R 0:0) >"$job/initramfs.cpio"
}

# boot COMMAND...: runs it on the machine that was last checked, with its output and exit status.
# The status is 125 if the guest stopped before the command did.
boot() (
	job=$(mktemp -d)
	trap '[ -z "${pid:-}" ] || kill "$pid"; wait; rm -rf "$job"' EXIT
	write_job "$job" "$@"

	if [ "$arch" = arm64 ]; then arm64_options; else x86_options; fi
	# QEMU translates code anew for each address that it runs at, which doubles the cost of an exec.
	arguments+=' norandmaps quiet panic=-1 oops=panic cryptomgr.notests mitigations=off'
	add_share root "$(root_dir "$debian_arch")" readonly=on
	add_share build "$(build_dir "$debian_arch")" readonly=on
	add_share checkout "$PWD" readonly=on
	add_share job "$job"
	[ -z "$host_usr" ] || add_share usr /usr readonly=on
	timeout --foreground -k 5 "$timeout" "${qemu[@]}" -m "$memory" -nodefaults -nic none \
		-display none -no-reboot -serial "file:$job/console" -initrd "$job/initramfs.cpio" \
		-kernel "$(kernel_dir "$debian_arch" "$kernel")/vmlinuz" \
		-append "$arguments$append" </dev/null 2>>"$job/console" &
	pid=$!
	tail -c +1 -f -s 0.1 --pid "$pid" "$job/stdout" &
	tail -c +1 -f -s 0.1 --pid "$pid" "$job/stderr" >&2 &
	ending="stopped before its command ended"
	wait "$pid" || (($? != 124)) || ending="took more than $timeout s; raise --timeout"
	pid=
	wait

	[ ! -s "$job/status" ] || exit "$(<"$job/status")"
	echo "scripts/guest: the guest $ending. Its console ends:" >&2
	tail -n 60 "$job/console" >&2
	exit 125
)
