#!/usr/bin/env bats
# Tenancy beside each thread's own clock.
load ../common
load ../collectors

matches_own_clocks() {
	local tid kind ns switches first last cpu_ns
	measure out 'cpus = all' "$SOURCE" "command = threads $1" || return
	[ "$(wc -l <out/iterations/1/stdout)" = "$(wc -w <<<"$1")" ] || return
	while read -r tid kind ns switches first last; do
		echo "$kind"
		near "$(thread out "$tid" cpu_ns)" "$ns" 0.03 1e6 || return
		near "$(thread out "$tid" switches)" "$switches" 0.001 3 || return
		[ "$kind" = hop ] || continue
		for cpu_ns in "$(first_cpu) $first" "$(last_cpu) $last"; do
			near "$(awk -v key="$tid ${cpu_ns% *}" '$2 " " $3 == key { print $4 }' \
				out/tables/tenancy.tsv)" "${cpu_ns#* }" 0.03 1e6 || return
		done
	done <out/iterations/1/stdout
}

stolen_ticks() { awk '$1 == "cpu" { print $9 }' /proc/stat; }

# Switch records cannot tell a hypervisor's time from the thread's, as its own clock does.
on_a_quiet_machine() {
	local before
	before=$(stolen_ticks)
	retry "$@" && return
	(($? == 75)) || return
	(($(stolen_ticks) - before < 4)) || skip "the hypervisor is taking CPU time"
	return 1
}

check_clocks() {
	need_two_cpus
	use_source "$1"
	on_a_quiet_machine matches_own_clocks 'spin brief brief hop flit sleep'
	[ "$(field out/info tenancy_source)" = "$1" ]
	on_a_quiet_machine matches_own_clocks 'ping pong'
}

@test "switch records agree with the clocks of threads that hop, sleep, switch or live 5 ms" {
	check_clocks switch-records
}

@test "BPF agrees with the clocks of threads that hop, sleep, switch or live 5 ms" {
	check_clocks bpf
}

# The JVM sleeps at the end, and its compiler threads stay, so that the kernel can be asked.
matches_compiler_threads() {
	local flags='-XX:-UseDynamicNumberOfCompilerThreads -XX:+UseG1GC -XX:-UsePerfData'
	measure out "$SOURCE" "command = java $flags Compile.java" || return
	near "$(field out/jit cpu_seconds)" "$(field out/iterations/1/stdout seconds)" 0.05 || return
	[ "$(field out/jit threads)" = "$(field out/iterations/1/stdout threads)" ] &&
		holds "$(metric out gc_cpu_seconds) > 0 && $(metric out jit_preempted_seconds) > 0"
}

check_jit() {
	need java javac
	use_source "$1"
	cat >Compile.java <<-'END'
		import java.nio.file.*;

		// Running a source file runs javac on it first.
		class Compile {
			public static void main(String[] arguments) throws Exception {
				long total = 0, before, threads;
				do {
					Thread.sleep(100);
					before = total;
					total = threads = 0;
					for (Path task : Files.newDirectoryStream(Path.of("/proc/self/task")))
						if (Files.readString(task.resolve("comm")).contains("CompilerThre")) {
							total += Long.parseLong(Files.readString(task.resolve("schedstat")).split(" ")[0]);
							threads++;
						}
				} while (total - before > total / 50);
				System.out.print("seconds ");
				System.out.println(total / 1e9);
				System.out.print("threads ");
				System.out.println(threads);
				Runtime.getRuntime().halt(0);
			}
		}
	END
	retry matches_compiler_threads
}

@test "switch records agree with the kernel on the compiler threads of javac" {
	check_jit switch-records
}

@test "BPF agrees with the kernel on the compiler threads of javac" {
	check_jit bpf
}
