#!/usr/bin/env bats
# The manual is true and whole: its examples work, its links hold, and the reference lacks nothing.
#
# A page's `sh` blocks run in order as one `bash -e` script, in a directory that holds a copy of
# etc/, with a private mount in place of /perfmnt and ~/perfmnt. An `ini` block is validated, and
# run once if it has a command. `text` blocks are output. Comments before a block are markers:
#
#   <!-- not tested: REASON -->   The block needs what a test cannot have.
#   <!-- tested by: PATH -->      That test runs these commands, or others that do the same.
#   <!-- needs: root java -->     It is left out without root, or without that program.
#   <!-- setup: COMMAND -->       This runs first, to make what the example takes for granted.
#   <!-- file: NAME -->           The block is saved under that name, for later ones.
#   <!-- fails: REASON -->        It shows a spec that is refused, or a run that fails.
load common
load mount
load help
load git

setup() {
	need_python re
	enter_work_dir
	mapfile -t PAGES < <(find "$ROOT" "$ROOT/docs" -maxdepth 1 -name '*.md')
}

teardown() {
	local dir
	for dir in $(findmnt -rn -t fuse.perfmnt -o TARGET | grep -F "${WORK:-none}/"); do
		timeout 100 perfmnt unmount "$dir"
	done
	stop_mount && leave_work_dir
}

manual() {
	"$PYTHON" "$BATS_TEST_DIRNAME/manual.py" "$@"
}

# run_page PAGE: leaves NAME.log, and NAME.passed if it did.
run_page() {
	local name pid WORK
	name=$(basename "$1" .md)
	WORK=$PWD/$name
	mkdir -p "$WORK/home"
	manual script "$1" >"$WORK/examples"
	if [ -s "$WORK/examples" ]; then
		cp -r "$ROOT/etc" "$WORK/home"
		start_mount
		sed "s|@MNT@|$MNT|g; s|@STORE@|$STORE|g" "$WORK/examples" |
			cat "$BATS_TEST_DIRNAME/manual-page.bash" - >"$WORK/script"
		env -C "$WORK/home" -u SUDO_UID HOME="$WORK/home" MNT="$MNT" STORE="$STORE" \
			PERFMNT_STORE="$WORK/own-store" \
			timeout -k 5 300 bash "$WORK/script" </dev/null >"$name.log" 2>&1 &
		pid=$!
		wait "$pid" || name=
		# timeout leads a process group, in which is all that the examples left running.
		kill -- "-$pid" 2>/dev/null || true
		(stop_mount)
	fi
	[ -z "$name" ] || touch "$name.passed"
}

@test "the shell examples run" {
	need_fuse
	for page in "${PAGES[@]}"; do
		run_page "$page" 3>&- &
		pids+=($!)
	done
	wait "${pids[@]}" || true

	for page in "${PAGES[@]}"; do
		name=$(basename "$page" .md)
		[ -e "$name.passed" ] || { echo "$name.md:" && tail -n 25 "$name.log"; } | tee -a failed
	done
	grep '^skipped line' ./*.log | sed 's/^/# /' >&3
	[ ! -e failed ]
	[ "$(cat ./*.log | grep -c '^== line')" -ge 10 ]
}

@test "no other block hides a command" {
	manual untested "${PAGES[@]}" >hidden
	diff /dev/null hidden
}

# Examples name CPUs that this machine may lack.
check_spec() {
	sed -E 's/^(cpus *= *)[0-9].*/\1all/; s/^((memory|cpu)-limit *= *).*/\1none/; s/^(isolate *= *)yes/\1no/' "$1" |
		perfmnt check - >/dev/null ||
		echo "$1" | tee -a failed
}

@test "every ini block of a spec, and every example spec, passes perfmnt check" {
	# Some name the last two commits.
	enter_repository
	commit source old
	commit source new
	manual ini . "${PAGES[@]}"
	for spec in *.ini "$ROOT"/etc/examples/*.ini; do
		check_spec "$spec"
	done
	[ ! -e failed ]
}

@test "every ini block of perfmnt.conf, and the defaults that it shows, are accepted" {
	manual ini . "${PAGES[@]}"
	sed -E 's/^#([a-z]+ =)/\1/' "$ROOT/etc/perfmnt.conf" >defaults.conf
	for config in *.conf; do
		sed -Ei "s/^((writers|readers) *= *).+/\1$(id -g)/; s/^(cpus *= *)[0-9].*/\1all/" "$config"
		perfmnt "$WORK/store" "$WORK/mnt" -f -o "config=$config"
	done
}

@test "every link leads to a file and a heading, and the README leads to every page" {
	manual links "${PAGES[@]}" >broken
	for page in "$ROOT"/docs/*.md; do
		grep -qF "(docs/${page##*/}" "$ROOT/README.md" || echo "README.md: no ${page##*/}" >>broken
	done
	diff /dev/null broken
}

# part PAGE HEADING: the text under the second-level heading that starts so.
part() {
	awk -v heading="## $2" '/^## / { on = index($0, heading) == 1 } on' "$ROOT/docs/$1"
}

@test "every spec key is in its section of the reference" {
	perfmnt check --keys | tail -n +2 >keys
	[ "$(wc -l <keys)" -gt 50 ]
	while IFS=$'\t' read -r section key _; do
		[ "$section" = "${previous:-}" ] || text=$(part spec.md "[$section")
		previous=$section
		[[ $text == *"\`$key"@(\`| =)* || "$section $key" == "params NAME" ]] ||
			echo "[$section] $key"
	done <keys >missing
	diff /dev/null missing
}

@test "every command and option is in the reference, and no other" {
	diff <(listed_commands) <(awk '/^## perfmnt/ { print $3 }' "$ROOT/docs/commands.md")
	for command in $(listed_commands); do
		# shellcheck disable=SC2016 # Markdown's backticks
		diff -u <(listed_options "$command" | sort) \
			<(part commands.md "perfmnt $command" | grep -oE '^\| (`-.`, )?`--[a-z-]+' |
				grep -o -- '--.*' | sort) || echo "$command" >>differ
	done
	[ ! -e differ ]
}

# The names in the mount that perfmnt chose, with PID for a process id in one.
fixed_names() {
	find "$MNT" -mindepth 1 -printf '%P\n' |
		grep -vE '^(runs|latest|series)/[^/]+$|(^|/)(cpu|results|files)/|/(services|profiles)/[^/]+$|/[0-9]+$' |
		sed -E 's|.*/||; s/^[0-9]+\./PID./; s/\.[0-9]+$/.PID/' | sort -u
}

@test "every file of the mount and of a run is in the reference" {
	start_mount
	printf '%s\n' '0 f 1000' '1 f 2000' '0 f 3000' '1 f 9000' >trace.txt
	mount_run 'name = all-{n}' 'iterations = 1' 'snapshot = yes' \
		"command = cp trace.txt {files} && $WORKLOADS/http-server {port} app-threads={threads}" \
		'[params]' 'threads = 1..2' '[server]' 'ready = ^listening' \
		'[service helper]' 'command = sleep 100' \
		'[load one]' "command = sleep 0.1; cat $DATA/load/wrk.out" \
		'[profile]' 'frequency = 5000' '[spikes]' 'trace = files/trace.txt'
	fixed_names >names
	for name in compare.tsv pulses.tsv smaps functions.tsv services; do
		grep -qx "$name" names || { echo "the run has no $name" && cat "$RUN/warnings" && false; }
	done

	# files.md leaves the files of servers, profiles and spikes to their pages.
	manual code "$ROOT"/docs/{mount,files,servers,profile,spikes}.md |
		tr -s ' ,/' '\n' >documented
	echo wait | cat - names | { grep -vxFf documented || true; } >missing
	diff /dev/null missing
}
